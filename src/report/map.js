// The map, its legend, and the neighbours of the dot that is selected.

// ColorBrewer's qualitative schemes (Cynthia Brewer, colorbrewer2.org): Set1 for few classes,
// and Paired with its strong colours first for more.
const SET1 = ["#e41a1c", "#377eb8", "#4daf4a", "#984ea3", "#ff7f00", "#a65628", "#f781bf", "#ffff33"];
const PAIRED = ["#1f78b4", "#33a02c", "#e31a1c", "#ff7f00", "#6a3d9a", "#b15928", "#a6cee3", "#b2df8a", "#fb9a99", "#fdbf6f", "#cab2d6", "#ffff99"];
const COLORS = data.labels.length <= SET1.length ? SET1 : PAIRED;

function star(corners, outer, inner, turn = 0) {
  return Array.from({ length: 2 * corners }, (_, i) => {
    const [angle, radius] = [(Math.PI * (i + turn)) / corners, i % 2 ? inner : outer];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
}
// `null` is a circle. Shapes tell classes apart once the colours have all been used.
const MARKERS = [null, star(4, 1.25, 0.88, 1), star(3, 1.45, 0.72), star(2, 1.45, 1), star(3, 1.45, 0.72, 1), star(5, 1.55, 0.65), star(4, 1.55, 0.5), star(4, 1.55, 0.5, 1)];

const colorOf = (classNumber) => (classNumber === null ? (data.labels.length ? "#cbd2d9" : PAIRED[0]) : COLORS[classNumber % COLORS.length]);

function markerPath(classNumber, x, y, r) {
  const corners = MARKERS[Math.floor((classNumber ?? 0) / COLORS.length) % MARKERS.length];
  if (!corners) return `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return `M${corners.map(([dx, dy]) => `${x + dx * r} ${y + dy * r}`).join("L")}z`;
}

const swatch = (classNumber) =>
  svg("svg", { class: "swatch", viewBox: "0 0 14 14" }, svg("path", { d: markerPath(classNumber, 7, 7, 4.4), fill: colorOf(classNumber) }));

for (const object of data.objects) object.label = data.labels[object.class] ?? null;
for (const dot of data.dots) data.objects[dot.object].dot = dot;

const atlas = (() => {
  const [map, tip, width, height, margin] = [byId("map"), byId("tip"), 900, 640, 20];
  const radius = Math.max(2, Math.min(6, 150 / Math.sqrt(data.dots.length)));
  const view = { zoom: 1, x: 0, y: 0 };
  const groups = new Map();
  const marks = svg("path", { class: "marks", "stroke-width": 1.2 });
  let [selected, highlighted, isDrawing, dragged] = [null, null, false, 0];

  [width, height].forEach((side, axis) => {
    const [low, high] = [Math.min, Math.max].map((pick) => data.dots.map((dot) => dot.at[axis]).reduce((a, b) => pick(a, b)));
    for (const dot of data.dots) dot.at[axis] = margin + (high > low ? (dot.at[axis] - low) / (high - low) : 0.5) * (side - 2 * margin);
  });
  const place = (dot) => [dot.at[0] * view.zoom + view.x, dot.at[1] * view.zoom + view.y];

  for (const dot of data.dots) {
    const object = data.objects[dot.object];
    if (!groups.has(object.class)) groups.set(object.class, svg("g", { class: "class", fill: colorOf(object.class) }));
    dot.node = svg("path", { class: "dot", "data-id": object.id });
    groups.get(object.class).append(dot.node);
  }
  for (const group of groups.values()) map.append(group);
  map.append(marks);

  function drawMarks() {
    const from = place(selected);
    const ends = selected.neighbors.map((number) => data.objects[number].dot).filter(Boolean).map(place);
    marks.setAttribute("d", markerPath(null, ...from, radius + 5) + ends.map((end) => `M${from}L${end}`).join(""));
  }

  function draw() {
    for (const dot of data.dots) dot.node.setAttribute("d", markerPath(data.objects[dot.object].class, ...place(dot), radius));
    drawMarks();
    isDrawing = false;
  }

  function move(zoom, x, y) {
    const within = (offset, side) => Math.min(0, Math.max(side * (1 - zoom), offset));
    Object.assign(view, { zoom, x: within(x, width), y: within(y, height) });
    if (!isDrawing) requestAnimationFrame(draw);
    isDrawing = true;
  }

  function linkedCard(object, options) {
    const figure = card(object, options);
    if (object.dot) {
      figure.classList.add("link");
      figure.addEventListener("click", () => {
        select(object.dot);
        byId("atlas").scrollIntoView({ block: "nearest" });
      });
    }
    return figure;
  }

  function select(dot) {
    selected = dot;
    const query = data.objects[dot.object];
    const cards = dot.neighbors.map((number, rank) => linkedCard(data.objects[number], { query, distance: dot.distances[rank] }));
    byId("neighbors").replaceChildren(card(query, { isQuery: true }), ...cards);
    drawMarks();
  }

  const pointer = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());

  // The dot under the pointer, or else the nearest one within easy reach.
  function dotAt(event) {
    const { x, y } = pointer(event);
    let [best, least] = [null, radius + 8];
    for (const dot of data.dots) {
      if (highlighted !== null && data.objects[dot.object].class !== highlighted) continue;
      const [dotX, dotY] = place(dot);
      const gap = dot.node === event.target ? -1 : Math.hypot(dotX - x, dotY - y);
      if (gap < least) [best, least] = [dot, gap];
    }
    return best;
  }

  map.addEventListener("pointerdown", () => (dragged = 0));
  map.addEventListener("pointerleave", () => (tip.hidden = true));
  map.addEventListener("pointermove", (event) => {
    const dot = event.buttons ? null : dotAt(event);
    tip.hidden = !dot;
    if (dot) {
      tip.replaceChildren(card(data.objects[dot.object]));
      Object.assign(tip.style, { left: `${event.clientX + 14}px`, top: `${Math.min(event.clientY + 14, innerHeight - 180)}px` });
    } else if (event.buttons) {
      const scale = width / map.clientWidth;
      dragged += Math.hypot(event.movementX, event.movementY);
      move(view.zoom, view.x + event.movementX * scale, view.y + event.movementY * scale);
    }
  });
  map.addEventListener("click", (event) => {
    const dot = dragged < 5 && dotAt(event);
    if (dot) select(dot);
  });
  map.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { x, y } = pointer(event);
    const zoom = Math.min(40, Math.max(1, view.zoom * Math.exp(-event.deltaY / 300)));
    move(zoom, x - ((x - view.x) * zoom) / view.zoom, y - ((y - view.y) * zoom) / view.zoom);
  }, { passive: false });

  const buttons = data.labels.map((label, classNumber) => {
    const button = html("button", { type: "button", title: label, "aria-pressed": false }, swatch(classNumber), label);
    button.addEventListener("click", () => {
      highlighted = highlighted === classNumber ? null : classNumber;
      buttons.forEach((other, number) => other.setAttribute("aria-pressed", number === highlighted));
      groups.forEach((group, number) => group.classList.toggle("dimmed", highlighted !== null && number !== highlighted));
    });
    return button;
  });
  for (const button of buttons.toSorted((a, b) => byName(a.title, b.title))) byId("legend").append(button);

  select(data.objects[data.vantages[0]]?.dot ?? data.dots[0]);
  draw();
  return { linkedCard };
})();
