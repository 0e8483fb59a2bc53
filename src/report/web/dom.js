"use strict";
// The data, and ways to make elements. Text only ever goes in through `append`, so it stays text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function button(attributes, action, ...children) {
  return Object.assign(html("button", { type: "button", ...attributes }, ...children), { onclick: action });
}

function show(id, ...children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

const count = (number) => number.toLocaleString("en-US");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const byName = new Intl.Collator("en", { numeric: true }).compare;
const INKS = ["#2b86c8", "#e66101", "#33a02c", "#9467bd"];
