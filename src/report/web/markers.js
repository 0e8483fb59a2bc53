// The colour and the shape of each class.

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

const colorOf = (classNumber) => (classNumber == null ? (data.labels.length ? "#cbd2d9" : PAIRED[0]) : COLORS[classNumber % COLORS.length]);

function markerPath(classNumber, x, y, r) {
  const corners = MARKERS[Math.floor((classNumber ?? 0) / COLORS.length) % MARKERS.length];
  if (!corners) return `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  return `M${corners.map(([dx, dy]) => `${x + dx * r} ${y + dy * r}`).join("L")}z`;
}

const swatch = (classNumber) =>
  svg("svg", { class: "swatch", viewBox: "0 0 14 14", "aria-hidden": true }, svg("path", { d: markerPath(classNumber, 7, 7, 4.4), fill: colorOf(classNumber) }));
