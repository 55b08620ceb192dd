// Elements, colours and canvases. Text always goes in as text, never as markup.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const range = (count) => [...Array(count).keys()];
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const grouped = (number) => number.toLocaleString("en");
const signed = (number) => String(number).replace("-", "−");
const hex = (byte) => byte.toString(16).toUpperCase().padStart(2, "0");

function filled(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, ...rest) => filled(document.createElement(tag), ...rest);
const svg = (tag, ...rest) =>
  filled(document.createElementNS(byId("curve").namespaceURI, tag), ...rest);
const put = (id, ...children) => byId(id).replaceChildren(...children);
const row = (attributes, ...cells) =>
  html("tr", attributes, ...cells.map((c) => html("td", {}, c)));

// A colour map takes a number from 0 to 1, and gives [red, green, blue].
const colourMap =
  (...stops) =>
  (t) => {
    const at = clamp(t, 0, 1) * (stops.length - 1);
    const i = Math.min(Math.floor(at), stops.length - 2);
    return stops[i].map((from, channel) => from + (at - i) * (stops[i + 1][channel] - from));
  };
const VIRIDIS = colourMap(
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
);
const BLUE_TO_ORANGE = colourMap([74, 155, 216], [255, 255, 255], [240, 140, 50]);
const WHITE_TO_SLATE = colourMap([255, 255, 255], [140, 155, 175]);
const grey = (sample) => [sample, sample, sample];
// The root keeps small values visible beside large ones.
const bySign = (value, most) =>
  BLUE_TO_ORANGE(0.5 + (Math.sign(value) * Math.sqrt(Math.abs(value) / most)) / 2);

// Gives a canvas this size, and each of its pixels the colour that colourAt(x, y) returns.
function paint(width, height, colourAt, canvas = html("canvas")) {
  const image = new ImageData(width, height);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at += 4) {
      image.data.set(colourAt(x, y), at);
      image.data[at + 3] = 255;
    }
  }
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function paintPattern(position, canvas) {
  const colourAt = (x, y) => grey(128 + 500 * data.patterns[64 * position + 8 * y + x]);
  return paint(8, 8, colourAt, canvas);
}

// Yellow on black shows on any picture. It goes around the box, and hides nothing inside.
function outline(context, width, left, top, across, down) {
  const box = [left - width, top - width, across + 2 * width, down + 2 * width];
  for (const [strokeStyle, lineWidth] of [
    ["black", 2 * width],
    ["#ffe45c", width],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...box);
  }
}

function fillGrid(id, values, colourOf) {
  byId(id)
    .querySelectorAll("td")
    .forEach((cell, position) => {
      const value = values[position];
      const colour = colourOf?.(value);
      cell.textContent = signed(value);
      cell.classList.toggle("zero", value === 0);
      cell.style.background = colour ? `rgb(${colour.join(" ")})` : "";
      cell.style.color = colour && largest(colour) < 118 ? "white" : "";
    });
}
