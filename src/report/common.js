"use strict";
// Elements and pictures. Text only ever goes in through `append`, so it stays text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const bytes = (base64) => Array.from(atob(base64), (character) => character.charCodeAt(0));
const count = (number) => number.toLocaleString("en-US");
const byName = new Intl.Collator("en", { numeric: true }).compare;
const INKS = ["#1f78b4", "#e66101", "#33a02c", "#6a3d9a"];

function drawPicture(picture) {
  const drawing = (...shapes) => svg("svg", { class: "picture", viewBox: "-8 -8 271 271" }, ...shapes);
  if (picture.image) return html("img", { class: "picture", alt: "", src: `data:image/jpeg;base64,${picture.image}` });
  if (picture.png) return html("img", { class: "picture", alt: "", src: `data:image/png;base64,${picture.png}` });
  if (picture.outline) return drawing(svg("polygon", { points: bytes(picture.outline).join(" "), fill: "#323f4b" }));
  if (picture.lines) {
    return drawing(...picture.lines.map((line, channel) => {
      const points = bytes(line).map((y, x, all) => `${(255 * x) / Math.max(all.length - 1, 1)},${215 - y * 0.7}`);
      return svg("polyline", { points: points.join(" "), fill: "none", stroke: INKS[channel], "stroke-width": 5 });
    }));
  }
  if (picture.points) {
    const dot = (cx, i, all) => (i % 2 ? [] : svg("circle", { cx, cy: 255 - all[i + 1], r: 7, fill: INKS[0] }));
    return drawing(...bytes(picture.points).flatMap(dot));
  }
  if (picture.grey) {
    const levels = bytes(picture.grey);
    const side = Math.sqrt(levels.length);
    const canvas = html("canvas", { class: "picture", width: side, height: side });
    const pixels = Uint8ClampedArray.from(levels.flatMap((level) => [31, 41, 51, level]));
    canvas.getContext("2d").putImageData(new ImageData(pixels, side), 0, 0);
    return canvas;
  }
  return html("div", { class: "picture" }, picture.text);
}

// `query` is what the object was found for, if anything.
function card(object, { query, distance, isQuery } = {}) {
  const isJudged = query && query.label != null && object.label != null;
  const verdict = isJudged ? (query.label === object.label ? "right" : "wrong") : "";
  const mark = { right: "\u2713 ", wrong: "\u2717 ", "": "" }[verdict];
  return html("figure", { class: `card ${isQuery ? "query" : verdict}`, title: object.id },
    drawPicture(object.picture),
    html("div", { class: "label" }, mark + (object.label ?? "")),
    html("div", { class: "id" }, html("bdi", {}, object.id)),
    html("div", { class: "distance" }, isQuery ? "query" : String(distance ?? "")));
}
