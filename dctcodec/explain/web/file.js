// The file as a whole: its size, its place on the rate-distortion curve, and its segments.

const SEGMENTS = {
  0xd8: ["SOI", "The start of the image"],
  0xe0: ["APP0", "JFIF: what the planes mean"],
  0xdb: ["DQT", "A table of quantisation steps"],
  0xc0: ["SOF0", "The width, the height and the subsampling"],
  0xc4: ["DHT", "A table of Huffman codes"],
  0xda: ["SOS", "Which plane uses which codes"],
  0xd9: ["EOI", "The end of the image"],
};
// Dashes tell the curves apart as well as colours do.
const STROKES = [
  ["#0072b2", "none"],
  ["#008060", "2 3"],
  ["#c45000", "7 3"],
];

function showFile({ stop, quality }) {
  const ratio = data.pixels.length / stop.file.length;
  put("quality-value", quality);
  byId("quality").setAttribute("aria-valuetext", quality);
  put("bytes", grouped(stop.file.length));
  put("bits-per-pixel", stop.bitsPerPixel.toFixed(2));
  put("psnr", stop.psnr === null ? "∞" : `${stop.psnr.toFixed(2)} dB`);
  put(
    "ratio",
    `${grouped(stop.file.length)} bytes, `,
    ratio > 1 ? `${ratio.toFixed(1)} times smaller` : "which is no smaller",
  );
  put(
    "segments",
    ...stop.segments.map(([marker, offset, size]) => {
      const [name, purpose] = SEGMENTS[marker] ?? ["", html("b", {}, "The bits of all the blocks")];
      return row({}, grouped(offset), grouped(size), name && `FF ${hex(marker)} ${name}`, purpose);
    }),
  );
  const link = byId("download");
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(jpegBlob(stop.file));
  link.download = `quality-${quality}.jpg`;
}

// Multiples of `step` that enclose some values.
function ticksAround(values, step) {
  const [first, last] = [Math.min(...values), Math.max(...values)].map((v) => Math.floor(v / step));
  return range(last - first + 2).map((i) => (first + i) * step);
}

function showCurve({ stop }) {
  const [left, right, top, bottom] = [46, 426, 10, 192];
  const curves = Object.entries(data.samplings);
  const points = curves.flatMap(([, sampling]) => sampling.stops);
  const finite = points.map((point) => point.psnr).filter((psnr) => psnr !== null);
  // On a linear scale, the highest quality would squeeze the rest into a corner.
  const rateOf = (point) => Math.log2(point.bitsPerPixel);
  const rates = ticksAround(points.map(rateOf), 1);
  const decibels = ticksAround(finite.length ? finite : [50], 10);
  const along = (ticks, from, to) => (value) =>
    from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const [x, y] = [along(rates, left, right), along(decibels, bottom, top)];
  // An exact copy has infinite PSNR, and is drawn on the top edge.
  const place = (point) => ({ cx: x(rateOf(point)), cy: y(point.psnr ?? decibels.at(-1)) });
  const label = (text, at) => svg("text", { "text-anchor": "middle", ...at }, text);

  put(
    "curve",
    ...rates.flatMap((tick) => [
      svg("line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
      label(tick < 0 ? `1/${2 ** -tick}` : 2 ** tick, { x: x(tick), y: bottom + 16 }),
    ]),
    ...decibels.flatMap((tick) => [
      svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      label(tick, { x: left - 14, y: y(tick) + 4 }),
    ]),
    label("bits per pixel, doubling at each line", { x: (left + right) / 2, y: bottom + 33 }),
    label("PSNR (dB)", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)` }),
    ...curves.map(([name, { stops }], i) => {
      const [stroke, dashes] = STROKES[i];
      const line = (points) => svg("polyline", { points, stroke, "stroke-dasharray": dashes });
      const level = bottom - 46 + 16 * i;
      const key = [line(`346,${level} 376,${level}`), label(name, { x: 398, y: level + 4 })];
      return svg(
        "g",
        { fill: stroke },
        line(stops.map((point) => Object.values(place(point))).join(" ")),
        ...stops.map((point) => svg("circle", { r: 2.5, ...place(point) })),
        ...(isGrey ? [] : key),
      );
    }),
    svg("circle", { class: "ring", r: 7, ...place(stop) }),
  );
}
