// The mouse, fingers and keys on the map.

{
  const [map, tip] = [byId("map"), byId("tip")];
  const pointers = new Map();
  let dragged = 0;

  const position = (event) => [event.clientX - map.getBoundingClientRect().left, event.clientY - map.getBoundingClientRect().top];
  const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  function dotAt(event) {
    const [at, reach] = [position(event), atlas.radius() + (event.pointerType === "touch" ? 20 : 8)];
    return atlas.best((place, dot) => (dot.node === event.target ? -1 : gap(place, at) < reach ? gap(place, at) : Infinity));
  }

  map.addEventListener("pointerdown", (event) => {
    if (!pointers.size) dragged = 0;
    pointers.set(event.pointerId, position(event));
  });
  addEventListener("pointerup", (event) => {
    const dot = pointers.delete(event.pointerId) && dragged < 6 && dotAt(event);
    if (dot) selection.choose("object", dot.object);
    // Zoomed out, a finger scrolls the page.
    map.classList.toggle("zoomed", atlas.view.zoom > 1);
  });
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId);
    const dot = !before && map.contains(event.target) && event.pointerType !== "touch" && dotAt(event);
    tip.hidden = !dot;
    if (dot) {
      show("tip", card(dot.object));
      tip.style.left = `${Math.min(event.clientX + 14, innerWidth - 150)}px`;
      tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
    } else if (before) {
      const now = position(event);
      const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
      if (other) atlas.zoomBy(gap(now, other) / (gap(before, other) || 1), other);
      else atlas.pan(now[0] - before[0], now[1] - before[1]);
      dragged += gap(now, before);
      pointers.set(event.pointerId, now);
    }
  });
  map.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    atlas.zoomBy(Math.exp(-event.deltaY / 300), position(event));
  }, { passive: false });

  // Where the selected dot is, if it can be seen.
  function focus() {
    const place = selection.state.object.dot && atlas.place(selection.state.object.dot);
    return place && atlas.isInside(place) ? place : [atlas.view.width / 2, atlas.view.height / 2];
  }

  function zoom(factor) {
    atlas.zoomBy(factor, focus());
    map.classList.toggle("zoomed", atlas.view.zoom > 1);
  }

  function step([dx, dy]) {
    const [x, y] = focus();
    const dot = atlas.best((place) => {
      const [ahead, aside] = [(place[0] - x) * dx + (place[1] - y) * dy, (place[0] - x) * dy - (place[1] - y) * dx];
      return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
    });
    if (dot) selection.choose("object", dot.object);
  }

  map.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (way && event.shiftKey) atlas.pan(-80 * way[0], -80 * way[1]);
    else if (way) step(way);
    else if (factor !== undefined) zoom(factor);
    else if (event.key === "Escape") selection.choose("class", null);
    else return;
    event.preventDefault();
  });
  show("zoom", [["Zoom in", "+", 2], ["Zoom out", "\u2212", 0.5], ["Show all", "All", 0]].map(([name, text, factor]) =>
    button({ "aria-label": name, title: name }, () => zoom(factor), text)));
}
