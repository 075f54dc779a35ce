// Elements are built, and never parsed, so text stays text.

const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function offer(select, labels) {
  select.replaceChildren(...labels.map((label, index) => element("option", { value: index }, label)));
}

// A name that may break after a slash, a colon or a plus, and not within a word.
const breakable = (name) => name.split(/(?<=[/:+])/).flatMap((part) => [part, element("wbr", {})]);

// Calls `draw` with the node's width, now and whenever that changes.
function fitTo(node, draw) {
  let width = 0;
  new ResizeObserver(() => width !== node.clientWidth && draw((width = node.clientWidth))).observe(node);
}
