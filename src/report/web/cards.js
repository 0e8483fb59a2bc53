// An object with its picture and its names, and a row of those as an answer.

// The folder that all ids start with says nothing about any of them.
const sharedFolder = data.objects.reduce((folder, { id }) => {
  while (!id.startsWith(folder)) folder = folder.replace(/[^/]*\/?$/, "");
  return folder;
}, data.objects[0]?.id.replace(/[^/]*$/, "") ?? "");

// A long id is cut in its middle, since its end most often tells it from others.
function idParts(id) {
  const [LONG, END] = [40, 12];
  const folder = id.startsWith(sharedFolder) ? sharedFolder : "";
  const letters = [...id.slice(folder.length)];
  const end = letters.length > LONG ? letters.splice(-END).join("") : "";
  const start = letters.join("").split(/(?<=[/:])/).flatMap((part) => [part, html("wbr")]);
  return [html("span", { hidden: "" }, folder), html("bdi", { class: end && "cut" }, start), html("bdi", {}, end)];
}

// `onPick` makes the picture a button. `verdict` is whether the object is of the query's class, if that is known.
function card(object, { verdict, caption, isQuery, onPick } = {}) {
  const [look, mark] = isQuery ? ["query", ""] : { true: ["right", "\u2713 "], false: ["wrong", "\u2717 "] }[verdict] ?? ["", ""];
  const name = idParts(object.id);
  const picture = drawPicture(object.picture);
  return html("figure", { class: `card ${look}`, title: object.id, ...(onPick ? {} : { tabindex: 0 }) },
    onPick ? button({ "aria-label": object.id }, () => onPick(object), picture) : picture,
    html("div", { class: "distance" }, caption),
    html("div", { class: "label cut" }, mark + (object.label ?? "")),
    html("div", { class: "id" }, object.link ? html("a", { href: object.link }, name) : name));
}

// As the terminal writes them: whole, or alike and with four digits of the largest.
function valueTexts(values) {
  const known = values.filter((value) => value !== null);
  const largest = known.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const [magnitude, digits] = [Math.floor(Math.log10(largest)), known.every(Number.isInteger) && largest < 1e9 ? 1 : 4];
  const isPlain = magnitude >= -4 && magnitude < 9;
  const text = (value) => (isPlain ? value.toFixed(Math.max(digits - 1 - magnitude, 0)) : value.toExponential(digits - 1).replace("+", ""));
  return values.map((value) => (value === null ? "not measured" : largest ? text(value) : "0"));
}

function answerCards(query, { neighbors, values }, isJudged, onPick) {
  const texts = valueTexts(values);
  return [card(query, { isQuery: true, caption: "query" }), ...neighbors.map((number, rank) => {
    const object = data.objects[number];
    const verdict = isJudged && object.label != null ? object.label === query.label : null;
    return card(object, { verdict, onPick, caption: [html("b", {}, `${rank + 1}. `), html("span", { class: "value" }, texts[rank])] });
  })];
}
