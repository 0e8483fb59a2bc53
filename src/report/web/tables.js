// The tables of quality and of confusions. Each shows its first rows, and all of them on demand and on paper.

function longTable(id, makeRows) {
  let most = MOST_CLASSES;
  const draw = () => {
    const [rows, toElement] = makeRows();
    show(`${id}-rows`, rows.slice(0, most).map(toElement));
    show(`${id}-more`, rows.length > most && button({}, showAll, `Show all ${count(rows.length)}`));
  };
  const showAll = () => {
    most = Infinity;
    draw();
  };
  addEventListener("beforeprint", showAll);
  draw();
  return draw;
}

function showClasses({ metrics, overall, classes }) {
  const shown = [...metrics.keys()].filter((number) => overall.values[number] !== null);
  const cell = (row, number) => {
    const [value, error, isRank] = [row.values[number], row.errors[number], metrics[number].name === "last_rank"];
    if (value === null) return html("td", { title: "none of this class is in the sample" }, "\u2013");
    const style = isRank ? "" : `background: rgb(230 97 1 / ${0.45 * (1 - value)})`;
    const title = metrics[number].is_sampled ? { class: "sampled", title: `from ${counted(row.sampled, "query", "queries")}` } : {};
    return html("td", { style, ...title }, value.toFixed(isRank ? 0 : 3), error != null && html("small", {}, `\u00b1${error.toFixed(isRank ? 0 : 3)}`));
  };
  const line = (row, name) => html("tr", {}, html("td", {}, name), html("td", {}, count(row.size)), shown.map((number) => cell(row, number)));
  const byMetric = (number) => (a, b) => (a.values[number] ?? 2) - (b.values[number] ?? 2);
  const columns = [
    { name: "class", order: (a, b) => byName(data.labels[a.class], data.labels[b.class]) },
    { name: "size", order: (a, b) => a.size - b.size },
    ...shown.map((number) => ({ ...metrics[number], order: byMetric(number) })),
  ];
  const draw = longTable("classes", () => [classes, (row) => line(row, classButton(row.class))]);

  function sortBy(column) {
    const sign = column.header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const { header } of columns) header.removeAttribute("aria-sort");
    column.header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    classes.sort((a, b) => sign * column.order(a, b));
    draw();
  }
  for (const column of columns) {
    const name = column.name.replace("_", " ") + (column.is_sampled ? "*" : "");
    column.header = html("th", { scope: "col" }, button({}, () => sortBy(column), name));
  }
  show("classes-head", html("tr", {}, columns.map(({ header }) => header)));
  show("classes-foot", line(overall, "overall"));
  sortBy(columns.find(({ name, is_sampled }) => name === "first_tier" && !is_sampled) ?? columns[2]);
}

function showConfusions() {
  const MOST = 3;
  const total = (list) => list.reduce((sum, [, , share]) => sum + share, 0);
  const lists = [...confusionsOf.values()].sort((a, b) => total(b) - total(a));
  const line = (list) => html("tr", {},
    html("td", {}, classButton(list[0][0])),
    html("td", {}, list.slice(0, MOST).map(confusion), list.length > MOST && `and ${list.length - MOST} more`));
  if (lists.length) longTable("confusions", () => [lists, line]);
  else show("confusions-more", "No class is confused with another.");
}
