// The figures, tables and charts around the map.

const { evaluation, curves, search } = data;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function showFigures() {
  const figures = [
    [percent(search.recall), `of the true ${data.k} nearest found (${data.mode} mode)`],
    [count(Math.round(search.calls)), `calls per query, of ${count(data.size - 1)} for a full scan`],
  ];
  if (evaluation) {
    const { nearest_neighbor, precision, bullseye } = evaluation.overall;
    figures.unshift([percent(nearest_neighbor), "nearest in the right class"], [percent(precision), `precision at ${data.k}`], [percent(bullseye), "bullseye"]);
  }
  byId("figures").append(...figures.map(([value, meaning]) => html("div", {}, html("b", {}, value), html("span", {}, meaning))));
}

function showClasses() {
  const metrics = Object.keys(evaluation.overall).filter((metric) => evaluation.overall[metric] !== null);
  const rows = data.labels.flatMap((label, number) =>
    Object.hasOwn(evaluation.classes, label) ? { number, class: label, size: data.class_sizes[number], ...evaluation.classes[label] } : []);
  const cell = (row, metric) => {
    if (metric === "last_rank") return html("td", {}, row[metric].toFixed(0));
    return html("td", { style: `background: rgb(230 97 1 / ${0.45 * (1 - row[metric])})` }, row[metric].toFixed(3));
  };
  const line = (row, ...name) => html("tr", {}, html("td", {}, ...name), html("td", {}, count(row.size)), ...metrics.map((metric) => cell(row, metric)));
  const body = html("tbody");
  const headers = new Map(["class", "size", ...metrics].map((column) => [column, html("th", { tabindex: 0 }, column.replace("_", " "))]));

  function sortBy(column) {
    const sign = headers.get(column).getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers.get(column).setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((a, b) => sign * (column === "class" ? byName(a.class, b.class) : a[column] - b[column]));
    body.replaceChildren();
    for (const row of rows) body.append(line(row, swatch(row.number), row.class));
  }
  headers.forEach((header, column) => {
    header.addEventListener("click", () => sortBy(column));
    header.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(column));
  });
  const overall = line({ size: rows.reduce((sum, row) => sum + row.size, 0), ...evaluation.overall }, "overall");
  byId("classes").append(html("thead", {}, html("tr", {}, ...headers.values())), body, html("tfoot", {}, overall));
  sortBy("first_tier");

  const leftOut = evaluation.unlabelled + evaluation.singletons;
  byId("classes-note").append(`Worst first; click a column to sort by it. The first five metrics are taken at ${data.k} results.`,
    leftOut ? ` ${count(leftOut)} objects have no label or are alone in their class, and are no queries.` : "");
}

function showRetrieval() {
  const named = (number) => html("td", {}, swatch(number), data.labels[number]);
  const confusions = curves.confusions.map((pair) => html("tr", {}, named(pair.class), named(pair.mistaken_for), html("td", {}, percent(pair.share))));
  byId("confusions").append(...(confusions.length ? confusions : [html("tr", {}, html("td", {}, "None."))]));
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
  byId("vantages").append(...data.vantages.map((number) => atlas.linkedCard(data.objects[number])));
}

const sampled = data.dots.length < data.size ? `; a sample of ${count(data.dots.length)} is shown and scored` : "";
const classes = data.labels.length ? ` in ${count(data.labels.length)} ${data.labels.length > 1 ? "classes" : "class"}` : " without labels";
byId("subtitle").append(`${count(data.size)} objects${classes}, under ${data.measure}${sampled}${data.reranked ? "; answers are re-ranked" : ""}`);
showFigures();
showSearch();
if (evaluation) {
  showClasses();
  showRetrieval();
} else {
  document.querySelectorAll("[data-needs-labels]").forEach((section) => section.remove());
}
