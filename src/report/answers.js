// Each query beside its answer.

byId("subtitle").append(`${count(data.size)} objects under ${data.measure}`);
for (const { query, exact, reranked, calls, neighbors } of data.rows) {
  const cards = neighbors.map((neighbor) => card(neighbor, { query, distance: neighbor.distance }));
  byId("rows").append(html("section", {},
    html("h2", {}, query.id),
    html("p", {}, `${reranked ? "re-ranked" : exact ? "exact" : "approximate"}, ${count(calls)} calls`),
    html("div", { class: "cards" }, card(query, { isQuery: true }), ...cards)));
}
