// What every part of the page uses. Text only ever enters the page as textContent.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export const svg = (tag, attributes = {}) =>
  setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

// Setting the same text again would undo the user's selection of it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// An input keeps what the user is typing.
export function setValue(input, value) {
  if (document.activeElement !== input) input.value = value;
}

// Keeps a child of `parent` for each item, by its id; `make` gives a new one, `update` fills it in.
export function keepChildren(parent, items, make, update) {
  const old = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  for (const item of items) {
    const child = old.get(String(item.id)) ?? parent.appendChild(make(item));
    child.dataset.id = item.id;
    old.delete(child.dataset.id);
    update(child, item);
  }
  old.forEach((child) => child.remove());
}

// Gives a canvas the screen's own pixels, and returns a blank context that counts CSS pixels.
export function blankContext(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pixels = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

// Whole numbers come as text, since a JavaScript number would round those of 64 bits.
export function figureText(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "string") return value;
  const size = Math.abs(value);
  if (size >= 1e9 || (size < 1e-3 && size > 0)) return value.toExponential(3);
  return size >= 1e5 ? value.toFixed(0) : size >= 10 ? value.toFixed(2) : value.toPrecision(4);
}

const REGION_COLOURS = ["#4fd1ff", "#7ee787", "#ff8fd0", "#ffd866", "#b7a4ff", "#ff9e64", "#5eead4", "#d0e060"];

// Region 0 is the whole frame.
export const colourOf = (id) => (id ? REGION_COLOURS[(id - 1) % REGION_COLOURS.length] : "#e4e8ee");
