// The legend, and what is shown of the selected object and the selected class.

const MOST_CLASSES = 300;
const confusionsOf = Map.groupBy((data.figures.table?.confusions ?? []).toSorted((a, b) => b[2] - a[2]), ([number]) => number);
const confusion = ([, other, share]) => html("span", { class: "confusion" }, classButton(other), ` ${percent(share)} `);

{
  const [MEMBERS_AT_ONCE, WORST] = [36, 6];
  const inOrder = [...data.labels.keys()].sort((a, b) => byName(data.labels[a], data.labels[b]));
  const legend = new Map(inOrder.slice(0, MOST_CLASSES).map((number) => {
    const toggle = () => selection.choose("class", selection.state.class === number ? null : number);
    return [number, button({ class: "named" }, toggle, swatch(number), data.labels[number])];
  }));
  show("legend", [...legend.values()], inOrder.length > legend.size && `and ${count(inOrder.length - legend.size)} more, which the search finds`);

  selection.on("object", (object) => {
    const facts = [["id", object.id], ["label", object.label], ["meta", object.meta], ["text", object.picture.text]];
    const isNews = ([name, text]) => text && (name === "id" || text !== object.id);
    show("facts", facts.filter(isNews).flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, name === "label" ? classButton(object.class) : text)]));
    byId("off-map").hidden = Boolean(object.dot);
    show("neighbors", answerCards(object, object.dot ?? { neighbors: [], values: [] }, object.label != null && data.labels.length > 1, seek));
  });

  function showMembers(members, most) {
    show("members", members.slice(0, most).map((object) => card(object, { onPick: seek })));
    show("more-members", members.length > most && button({}, () => showMembers(members, 3 * most), `Show more of the ${count(members.length)}`));
  }

  selection.on("class", (number) => {
    legend.forEach((own, other) => own.setAttribute("aria-pressed", other === number));
    byId("class").hidden = number === null;
    if (number === null) return;
    const [size, members] = [data.class_sizes[number], data.dots.map((dot) => dot.object).filter((object) => object.class === number)];
    const scored = members.map((object) => {
      const first = object.dot.neighbors.slice(0, size - 1);
      return { object, right: first.filter((other) => data.objects[other].class === number).length, of: first.length };
    });
    const worst = scored.filter(({ right, of }) => right < of).sort((a, b) => a.right - b.right).slice(0, WORST);
    show("class-name", swatch(number), data.labels[number]);
    show("class-size", counted(size, "object"), members.length < size && `, of which ${count(members.length)} on the map`);
    show("class-confusions", confusionsOf.get(number)?.map(confusion) ?? (data.figures.table && size > 1 ? "No other class." : "It is not scored."));
    show("worst", worst.length ? worst.map(({ object, right, of }) => card(object, { onPick: seek, caption: `${right} of ${of} right` })) : "None is wrong.");
    showMembers(members, MEMBERS_AT_ONCE);
  });
  byId("close-class").onclick = () => selection.choose("class", null);
}
