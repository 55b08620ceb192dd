// The pictures, on any of which a click chooses a block.

const PLANE_NAMES = ["Y", "Cb", "Cr"];
// Each plane's samples from 0 to 255, in stronger forms of the colours that they stand for.
const TINTS = [
  colourMap([0, 0, 0], [255, 255, 255]),
  colourMap([255, 245, 0], [215, 205, 20], [140, 140, 140], [60, 70, 235], [0, 0, 200]),
  colourMap([0, 255, 190], [20, 215, 165], [140, 140, 140], [215, 30, 50], [160, 0, 0]),
];
const SHARPNESS = 768; // about a canvas's longer side, which has room for thin lines
const WHOLE = [0, 0, data.width, data.height];

const isGrey = data.pixels.length === data.width * data.height;
const original = paint(data.width, data.height, (x, y) => {
  const at = y * data.width + x;
  return isGrey ? grey(data.pixels[at]) : data.pixels.subarray(3 * at, 3 * at + 3);
});

// Each picture's canvas, with what it shows: a source, how many of the picture's pixels one of the
// source's covers, the part of the picture in view, and the plane that a click on it chooses.
const pictures = new Map();

function setPicture(canvas, source, { cell = [1, 1], box = WHOLE, plane, lines } = {}) {
  pictures.set(canvas, { source, cell, box, plane, lines });
}

function drawPictures({ x, y, cell: [across, down] }) {
  for (const [canvas, { source, cell, box, lines }] of pictures) {
    const scale = Math.floor(SHARPNESS / Math.max(box[2], box[3]));
    Object.assign(canvas, { width: box[2] * scale, height: box[3] * scale });
    const context = canvas.getContext("2d");
    context.imageSmoothingEnabled = false;
    context.setTransform(scale, 0, 0, scale, -box[0] * scale, -box[1] * scale);
    context.drawImage(source, 0, 0, source.width * cell[0], source.height * cell[1]);
    const [width, height] = [8 * across, 8 * down];
    if (lines) {
      context.fillStyle = "#56b4e9";
      for (let at = width; at < box[2]; at += width) context.fillRect(at, 0, 2 / scale, box[3]);
      for (let at = height; at < box[3]; at += height) context.fillRect(0, at, box[2], 2 / scale);
    }
    outline(context, 5 / scale, x - (x % width), y - (y % height), width, height);
  }
}

// Where an event is in the `box` that a canvas shows, centred and as large as fits.
function pointIn(canvas, [left, top, width, height], event) {
  const seen = canvas.getBoundingClientRect();
  const scale = Math.min(seen.width / width, seen.height / height);
  return [
    Math.floor(left + width / 2 + (event.clientX - seen.left - seen.width / 2) / scale),
    Math.floor(top + height / 2 + (event.clientY - seen.top - seen.height / 2) / scale),
  ];
}

function paintPlane({ rows, columns }, samples, colourOf) {
  return paint(8 * columns, 8 * rows, (x, y) =>
    colourOf(samples[64 * ((y >> 3) * columns + (x >> 3)) + 8 * (y & 7) + (x & 7)]),
  );
}

function showPlanes(id, planes) {
  planes.forEach((plane, place) => {
    const [canvas, caption] = byId(id).children[place].children;
    const [across, down] = plane.cell;
    const source = paintPlane(plane, plane.samples, (sample) => TINTS[place](sample / 255));
    setPicture(canvas, source, { cell: plane.cell, plane: place });
    Object.assign(canvas.style, {
      width: `${100 / across}%`,
      aspectRatio: (data.width * down) / (data.height * across),
      objectFit: "fill",
    });
    const size = `${Math.ceil(data.width / across)}×${Math.ceil(data.height / down)}`;
    caption.replaceChildren(html("b", {}, PLANE_NAMES[place]), " ", size);
  });
}

function showComparison({ x, y, stop, zoom }) {
  const [width, height] = [data.width, data.height].map((side) => Math.ceil(side / zoom));
  // The view moves only if the chosen spot has left it, or its size has changed.
  let box = pictures.get(byId("before"))?.box;
  if (
    box?.[2] !== width ||
    x < box[0] ||
    x >= box[0] + width ||
    y < box[1] ||
    y >= box[1] + height
  ) {
    const left = clamp(x - (width >> 1), 0, data.width - width);
    box = [left, clamp(y - (height >> 1), 0, data.height - height), width, height];
  }
  setPicture(byId("before"), original, { box });
  setPicture(byId("after"), stop.bitmap, { box });
  put("zoom-value", `${zoom}×`);
}

function showTiles({ plane, cell, name }) {
  const box = [0, 0, 8 * plane.columns * cell[0], 8 * plane.rows * cell[1]];
  setPicture(byId("tiles"), paintPlane(plane, plane.samples, grey), { cell, box, lines: true });
  put("tiles-caption", html("b", {}, name), ` in ${plane.columns}×${plane.rows} blocks`);
}

// Adds up the library's patterns, each weighted by its value and its step.
function rebuild({ plane, coded, cell }, switchedOn) {
  const sums = new Float32Array(coded.levels.length).fill(128);
  coded.levels.forEach((level, at) => {
    const position = at % 64;
    if (!level || !switchedOn[position]) return;
    const weight = level * coded.table[position];
    for (let i = 0; i < 64; i++)
      sums[at - position + i] += weight * data.patterns[64 * position + i];
  });
  setPicture(byId("rebuilt"), paintPlane(plane, sums, grey), { cell });
}

function showRebuiltBlock({ column, row }) {
  const canvas = Object.assign(byId("rebuilt-block"), { width: 8, height: 8 });
  canvas.getContext("2d").drawImage(pictures.get(byId("rebuilt")).source, -8 * column, -8 * row);
}

function showHeatMaps({ x, y, plane, coded, stop, cell, block }) {
  function heatMap(id, values, columns, [across, down]) {
    const most = largest(values);
    const colourAt = (i, j) => VIRIDIS(values[j * columns + i] / (most || 1));
    const source = paint(columns, values.length / columns, colourAt);
    setPicture(byId(id), source, { cell: [8 * across, 8 * down] });
    return most;
  }
  const columns = Math.ceil(data.width / 8);
  put("most-bits", heatMap("bit-map", coded.bits, plane.columns, cell));
  put("most-error", heatMap("error-map", stop.errors, columns, [1, 1]).toFixed(1));
  put("own-bits", coded.bits[block]);
  put("own-error", stop.errors[(y >> 3) * columns + (x >> 3)].toFixed(1));
}

// Shows the region in the whole picture, and the option that would centre it on a spot.
function showRegion(box) {
  const { bitmap, size } = data.whole;
  const canvas = Object.assign(byId("overview"), { width: bitmap.width, height: bitmap.height });
  const context = canvas.getContext("2d");
  context.drawImage(bitmap, 0, 0);
  const [left, top, right, bottom] = box.map((edge) => (edge * bitmap.width) / size[0]);
  outline(context, 2, left, top, right - left, bottom - top);
  put("region-option", `--region ${box.join(",")}`);
}
