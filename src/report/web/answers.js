// Each query beside its answer.

show("subtitle", `${counted(data.size, "object")} under ${data.measure}`);
show("rows", data.rows.map((row) => {
  const notes = [
    `${row.reranked ? "re-ranked" : row.exact ? "exact" : "approximate"}, ${counted(row.calls, "call")}`,
    !row.neighbors.length && "no object is within the limit and passes the filters",
    row.values.includes(null) && "some objects were ranked without being measured",
    row.query.label != null && !row.is_judged && "the query's label is no class of the index, so no result is marked",
  ];
  return html("section", {},
    html("h2", {}, row.query.id),
    html("p", {}, notes.filter(Boolean).join("; ")),
    html("div", { class: "cards" }, answerCards(row.query, row, row.is_judged)));
}));
