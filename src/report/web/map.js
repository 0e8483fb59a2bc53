// Draws the dots through a window that can be zoomed and moved. Places are in pixels of that window.

const atlas = (() => {
  const [MARGIN, SOUGHT_ZOOM] = [16, 4];
  const [map, dots, marks] = [byId("map"), byId("dots"), byId("marks")];
  const view = { zoom: 1, x: 0, y: 0, width: 0, height: 0 };
  const groups = new Map();
  let [matches, isDrawing] = [[], false];

  for (const dot of data.dots) {
    const number = dot.object.class;
    if (!groups.has(number)) groups.set(number, dots.appendChild(svg("g", { class: "class", fill: colorOf(number) })));
    dot.node = groups.get(number).appendChild(svg("path", { class: "dot", "data-id": dot.object.id }));
  }

  const radius = () => Math.max(1.5, Math.min(6, (view.width / 6) * Math.sqrt(view.zoom / data.dots.length)));
  const isInside = ([x, y], slack = 0) => x > -slack && y > -slack && x < view.width + slack && y < view.height + slack;
  const along = (share, side) => (MARGIN + share * (side - 2 * MARGIN)) * view.zoom;
  const place = ({ at }) => [along(at[0] / data.side, view.width) + view.x, along(1 - at[1] / data.side, view.height) + view.y];

  function drawMarks() {
    const ring = (dot, gap) => markerPath(null, ...place(dot), radius() + gap);
    const selected = selection.state.object?.dot;
    const ends = selected?.neighbors.map((number) => data.objects[number].dot).filter(Boolean) ?? [];
    const spokes = ends.map((end) => `M${place(selected)}L${place(end)}`);
    marks.firstElementChild.setAttribute("d", [selected ? ring(selected, 5) : "", ...spokes, ...matches.map((dot) => ring(dot, 2))].join(""));
  }

  function draw() {
    for (const dot of data.dots) {
      const at = place(dot);
      dot.node.setAttribute("d", isInside(at, 10) ? markerPath(dot.object.class, ...at, radius()) : "");
    }
    drawMarks();
    isDrawing = false;
  }

  function move(zoom, x, y) {
    const within = (offset, side) => Math.min(0, Math.max(side * (1 - zoom), offset));
    Object.assign(view, { zoom, x: within(x, view.width), y: within(y, view.height) });
    if (!isDrawing) requestAnimationFrame(draw);
    isDrawing = true;
  }

  const pan = (dx, dy) => move(view.zoom, view.x + dx, view.y + dy);

  // At the most, neighbouring cells of the grid are 24 pixels apart.
  function zoomBy(factor, [x, y] = [view.width / 2, view.height / 2]) {
    const zoom = Math.min((24 * data.side) / Math.min(view.width, view.height), Math.max(1, view.zoom * factor));
    move(zoom, x - ((x - view.x) * zoom) / view.zoom, y - ((y - view.y) * zoom) / view.zoom);
  }

  // Of the dots that are not dimmed, the one of the least finite cost.
  function best(cost) {
    let [found, least] = [null, Infinity];
    for (const dot of data.dots) {
      const own = selection.state.class === null || dot.object.class === selection.state.class ? cost(place(dot), dot) : Infinity;
      if (own < least) [found, least] = [dot, own];
    }
    return found;
  }

  function fit() {
    const [width, height] = [map.clientWidth, map.clientHeight];
    if (!width || (width === view.width && height === view.height)) return;
    const [x, y] = [(view.x * width) / (view.width || 1), (view.y * height) / (view.height || 1)];
    Object.assign(view, { width, height, x, y });
    for (const layer of [dots, marks]) layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    draw();
  }
  fit();
  addEventListener("resize", fit);

  selection.on("object", ({ dot }, { isSought }) => {
    if (dot && isSought && view.zoom < SOUGHT_ZOOM) zoomBy(SOUGHT_ZOOM / view.zoom);
    if (dot && (isSought || !isInside(place(dot), -8))) pan(view.width / 2 - place(dot)[0], view.height / 2 - place(dot)[1]);
    drawMarks();
  });
  selection.on("class", (chosen) => groups.forEach((group, number) => group.classList.toggle("dimmed", chosen !== null && number !== chosen)));

  function mark(found) {
    matches = found;
    drawMarks();
  }
  return { view, place, isInside, radius, pan, zoomBy, best, mark };
})();
