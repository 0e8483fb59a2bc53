// Line charts.

function linearAxis(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999) * power;
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(6)));
  return { ticks, share: (value) => (value / step - first) / (last - first) };
}

function logAxis(low, high) {
  const all = Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));
  const first = Math.max(all.findLastIndex((tick) => tick <= low), 0);
  const ticks = all.slice(first, Math.max(all.findIndex((tick) => tick >= high), first + 1) + 1);
  const share = (value) => Math.log(Math.max(value, 1) / ticks[0]) / Math.log(ticks.at(-1) / ticks[0]);
  return { ticks: ticks.filter((_, i) => ticks.length < 9 || (i + first) % 3 === 0), share };
}

// Each series has `points`, and may have a `name`, be `dashed`, or be `dotted` with markers.
function chart({ xTitle, yTitle, series, xAxis = linearAxis, yRange }) {
  const [left, right, top, bottom] = [56, 394, 26, 250];
  const values = (axis) => series.flatMap(({ points }) => points.map((point) => point[axis]));
  const range = (axis) => [Math.min(...values(axis)), Math.max(...values(axis))];
  const [xs, ys] = [xAxis(...range(0)), linearAxis(...(yRange ?? range(1)))];
  const x = (value) => left + xs.share(value) * (right - left);
  const y = (value) => bottom - ys.share(value) * (bottom - top);
  const text = (content, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, String(content));
  const drawing = svg("svg", { class: "chart", viewBox: "0 0 420 292", role: "img", "aria-label": `${yTitle} against ${xTitle}` },
    text(xTitle, { x: (left + right) / 2, y: 286 }),
    text(yTitle, { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)` }));
  for (const tick of xs.ticks) {
    drawing.append(svg("path", { class: "grid", d: `M${x(tick)} ${top}V${bottom}` }), text(tick, { x: x(tick), y: bottom + 16 }));
  }
  for (const tick of ys.ticks) {
    const label = text(tick, { x: left - 6, y: y(tick) + 4, "text-anchor": "end" });
    drawing.append(svg("path", { class: "grid", d: `M${left} ${y(tick)}H${right}` }), label);
  }
  series.forEach(({ points, name, dashed, dotted }, i) => {
    const ink = dashed ? "#9aa5b1" : INKS[i];
    const line = points.map((point) => `${x(point[0])},${y(point[1])}`).join(" ");
    drawing.append(svg("polyline", { points: line, fill: "none", stroke: ink, "stroke-width": 2, "stroke-dasharray": dashed ? "5 4" : "none" }));
    for (const point of dotted ? points : []) {
      const title = svg("title", {}, point.map((value) => Number(value.toPrecision(3))).join(", "));
      drawing.append(svg("circle", { cx: x(point[0]), cy: y(point[1]), r: 3.5, fill: ink }, title));
    }
    if (name && points.length) {
      const start = left + 120 * i;
      drawing.append(svg("circle", { cx: start + 4, cy: 10, r: 4, fill: ink }), text(name, { x: start + 12, y: 14, "text-anchor": "start" }));
    }
  });
  return drawing;
}
