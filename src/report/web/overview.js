// The headline figures, the charts, and the notes on where all figures come from.

const { table, curves, search, sample, top_recall: topRecall } = data.figures;

function showFigures() {
  const retrieval = [["nearest_neighbor", "nearest in the right class"], ["precision", `precision at ${data.k}`], ["bullseye", "bullseye"]];
  const scores = (table ? retrieval : []).map(([name, meaning]) => {
    const number = table.metrics.findIndex((metric) => metric.name === name);
    const error = table.overall.errors[number];
    return [percent(table.overall.values[number]) + (error == null ? "" : ` \u00b1${(100 * error).toFixed(1)}`), meaning + (table.metrics[number].is_sampled ? "*" : "")];
  });
  const star = data.has_all_pairs ? "" : "*";
  const figures = [
    ...scores,
    [percent(search.recall), `of the true ${data.k} nearest found (${data.mode} mode)${star}`],
    [count(Math.round(search.calls)), `calls per query, of ${count(data.size - 1)} for a full scan${star}`],
  ];
  show("figures", figures.map(([value, meaning]) => html("div", {}, html("b", {}, value), html("span", {}, meaning))));
}

function showNotes() {
  const shown = Math.max(...data.dots.slice(0, 100).map((dot) => dot.neighbors.length));
  const searched = table?.metrics.some((metric) => !metric.is_sampled) ? "The other scores, over every labelled object, and the neighbours" : "The neighbours";
  const ofAllPairs = data.figures.has_failed_pairs
    ? "All pairs were tried, so no figure comes from a sample."
    : "All pairs were measured, so no figure comes from a sample, and the neighbours are the true ones.";
  const notes = data.has_all_pairs ? [ofAllPairs] : [
    `Figures with a * and the charts come from a sample of ${counted(sample, "object")}, with each class in proportion; \u00b1 is a standard error, which a class with one query lacks. \
--queries sets its size, and --all-pairs makes everything exact.`,
    `${searched} come from short searches that start at the index's links; on the sample they found ${percent(topRecall)} of the true ${data.k} nearest. \
The map comes from the links.`,
  ];
  notes.push(
    data.figures.has_failed_pairs && html("b", {}, "Some pairs have failed and count as no match, so a true neighbour may be missing."),
    data.figures.has_poor_links && html("b", {}, "The links are poor, as after a small build budget: the map and the neighbours are rough."),
    data.mode.startsWith("budget") && "A budget also ends each ranking after that many results, which lowers the tiers of larger classes.",
    data.dots.length < data.size && `The map shows a sample of ${count(data.dots.length)} of the ${count(data.size)} objects.`,
    data.reranked && "Answers are re-ranked, so neighbours are not in the order of their distances. The search's recall and calls are those without.",
    data.include_query && `Each query counts as its own first result in the five metrics at ${data.k}.`,
    table && data.mode === "vantage only" && "Scores are those of the ranking by vantage vector. The neighbours and the curves of retrieval go by the measure.",
    table?.overall.values.includes(null) && `Scores are those of searches under "${data.mode}". These give no whole ranking, so map, roc auc and last rank are left out.`,
    shown < Math.min(data.k, data.size - 1) && `Only the first ${shown} neighbours are shown; scores are at ${data.k}.`,
    table && table.overall.size < data.size && `${counted(data.size - table.overall.size, "object")} with no label or alone in a class: no query, and a miss as a result.`,
    !table && (data.labels.length ? "Nothing is scored, since that takes two classes of at least two objects." : "Nothing is scored, since no object has a label."),
  );
  show("notes", notes.filter(Boolean).map((note) => html("li", {}, note)));
}

function showRetrieval() {
  byId("precision-recall").append(chart({ xTitle: "recall", yTitle: "precision", yRange: [0, 1], series: [{ points: curves.precision_recall }] }));
  const chance = { points: [[0, 0], [1, 1]], dashed: true };
  byId("roc").append(chart({ xTitle: "false positive rate", yTitle: "true positive rate", series: [{ points: [[0, 0], ...curves.roc] }, chance] }));
}

function showSearch() {
  const modes = [["guided", curves.guided], ["vantage only", [curves.vantage_only]], ["exact", [curves.exact]]];
  const series = modes.map(([name, points]) => ({ name, points, dotted: true }));
  byId("effort").append(chart({ xTitle: "calls per query", yTitle: `recall at ${data.k}`, xAxis: logAxis, yRange: [0, 1], series }));
  const losses = { name: "loss", points: curves.losses.map((loss, i) => [i + 1, loss]), dotted: true };
  const optimal = { name: "true nearest", points: [0, curves.losses.length].map((x) => [x, curves.optimal_loss]), dashed: true };
  byId("losses").append(chart({ xTitle: "vantage objects", yTitle: "mean distance", series: [losses, optimal] }));
  show("vantages", data.vantages.map((number) => card(data.objects[number], { onPick: seek })));
}

const inClasses = data.labels.length ? `in ${counted(data.labels.length, "class", "classes")}` : "without labels";
show("subtitle", `${count(data.size)} objects ${inClasses}, under ${data.measure}`);
showFigures();
showNotes();
showSearch();
if (table) {
  showClasses(table);
  showConfusions();
  showRetrieval();
} else {
  document.querySelectorAll("[data-needs-labels]").forEach((section) => section.remove());
}
selection.readAddress();
