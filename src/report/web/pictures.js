// Draws an object from what picture.rs has made of it.

const bytes = (base64) => Array.from(atob(base64), (character) => character.charCodeAt(0));

function drawPicture(picture) {
  const drawing = (...shapes) => svg("svg", { class: "picture", viewBox: "-10 -10 275 275", "aria-hidden": true }, ...shapes);
  const image = (type, content) => html("img", { class: "picture", alt: "", src: `data:image/${type};base64,${content}` });
  if (picture.image) return image("jpeg", picture.image);
  if (picture.png) return image("png", picture.png);
  if (picture.outline) return drawing(svg("polygon", { points: bytes(picture.outline).join(" "), fill: "currentColor" }));
  if (picture.lines) {
    return drawing(picture.lines.map((line, channel) => {
      const points = bytes(line).map((y, x, all) => `${(255 * x) / Math.max(all.length - 1, 1)},${215 - y * 0.7}`);
      return svg("polyline", { points: points.join(" "), fill: "none", stroke: INKS[channel], "stroke-width": 5 });
    }));
  }
  if (picture.points) {
    const dot = (cx, i, all) => (i % 2 ? [] : svg("circle", { cx, cy: 255 - all[i + 1], r: 7, fill: INKS[0] }));
    return drawing(bytes(picture.points).flatMap(dot));
  }
  if (picture.grey) {
    const levels = bytes(picture.grey);
    const side = Math.sqrt(levels.length);
    const canvas = html("canvas", { width: side, height: side });
    const pixels = Uint8ClampedArray.from(levels.flatMap((level) => [31, 41, 51, level]));
    canvas.getContext("2d").putImageData(new ImageData(pixels, side), 0, 0);
    return html("span", { class: "picture" }, canvas);
  }
  return html("span", { class: "picture text" }, html("span", { class: "cut" }, picture.text));
}
