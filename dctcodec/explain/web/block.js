// One block, from its pixels to its bits. Positions go row by row, and ranks in zig-zag order.

const NO_SYMBOL = 0xff;
const END_OF_BLOCK = 0x00;
const RANKS = range(64).map((position) => data.zigzag.indexOf(position));

const ofBlock = (array, block) => [...array.subarray(64 * block, 64 * block + 64)];

// Takes bits from the file itself, passing over the zero byte that follows each FF.
function bitReader(file, at) {
  const reader = {
    last: at,
    take(count) {
      let bits = "";
      while (bits.length < count) {
        bits += (file[at >> 3] >> (7 - (at & 7))) & 1;
        reader.last = at++;
        if (at % 8 === 0 && file[at / 8 - 1] === 0xff) at += 8;
      }
      return bits;
    },
  };
  return reader;
}

// The block's symbols, each with the ranks that it covers, its bits and its meaning in words.
function symbolsOf({ stop, coded, block }) {
  const reader = bitReader(stop.file, coded.starts[block]);
  const levels = ofBlock(coded.levels, block);
  const symbols = [];
  ofBlock(coded.symbols, block).forEach((symbol, rank) => {
    if (symbol === NO_SYMBOL) return;
    const [zeros, size] = [symbol >> 4, symbol & 15];
    const found = {
      first: rank - zeros,
      last: rank,
      code: reader.take((rank ? coded.acCodes : coded.dcCodes)[symbol].length),
      extra: reader.take(size),
      value: signed(levels[data.zigzag[rank]]),
      meaning: `skip ${zeros}, size ${size}`,
      end: reader.last,
    };
    if (rank === 0) {
      const change = coded.differences[block];
      found.value += ` (${change < 0 ? "" : "+"}${signed(change)})`;
      found.meaning = `DC, size ${size}`;
    } else if (symbol === END_OF_BLOCK) {
      Object.assign(found, { last: 63, value: "", meaning: "end of block" });
    } else if (size === 0) {
      Object.assign(found, { value: "", meaning: "skip 16" });
    }
    symbols.push(found);
  });
  return symbols;
}

const covering = ({ first, last, value }) => ({
  "data-first": first,
  "data-last": last,
  "data-rank": value ? last : first,
});
const codeOf = ({ code }) => html("span", { class: "code" }, code);
const extraOf = ({ extra }) => html("span", { class: "value" }, extra);

function showGrids({ plane, coded, block }) {
  const pixels = ofBlock(plane.samples, block);
  const decoded = ofBlock(coded.decoded, block);
  const levels = ofBlock(coded.levels, block);
  const coefficients = ofBlock(plane.eighths, block).map(
    (n) => Math.sign(n) * Math.round(Math.abs(n) / 8),
  );
  const mostLevel = largest(levels.map(Math.abs)) || 1;
  fillGrid("pixels", pixels, grey);
  fillGrid("coefficients", coefficients, (value) => bySign(value, 400));
  fillGrid("steps", coded.table, (step) => WHITE_TO_SLATE(step / 255));
  fillGrid("levels", levels, (level) => bySign(level, mostLevel));
  fillGrid("order", levels);
  fillGrid("decoded", decoded, grey);
  fillGrid(
    "error",
    decoded.map((value, i) => value - pixels[i]),
    (error) => bySign(error, 64),
  );
  put("zeros", levels.filter((level) => level === 0).length);
}

function drawPath(id, count) {
  const points = [...data.zigzag.subarray(0, count)].map((at) => [(at % 8) + 0.5, (at >> 3) + 0.5]);
  byId(id).setAttribute("points", points.join(" "));
}

function showSymbols({ symbols, coded, block }) {
  drawPath("path", symbols.findLast((symbol) => symbol.value).last + 1);
  put(
    "runs",
    ...symbols.map((symbol) => {
      const zeros = "0 ".repeat(symbol.last - symbol.first + !symbol.value);
      return html("span", covering(symbol), zeros, html("b", {}, symbol.value));
    }),
  );
  put(
    "symbols",
    ...symbols.map((s) => row(covering(s), s.value, s.meaning, codeOf(s), extraOf(s))),
  );
  put("bits", ...symbols.map((s) => html("span", covering(s), codeOf(s), extraOf(s))));
  const start = coded.starts[block];
  put(
    "offset",
    html("b", {}, `The block's ${coded.bits[block]} bits,`),
    ` in place of 512. They start at byte ${grouped(start >> 3)} of the file, bit ${start % 8},`,
    " counting from 0 and from the left.",
  );
}

function showBytes({ symbols, coded, block, stop }) {
  const [first, last] = [coded.starts[block] >> 3, symbols.at(-1).end >> 3];
  const around = [...stop.file.subarray(first - 4, last + 5)];
  put(
    "hex",
    ...around.map((byte, i) => html(i < 4 || i > 4 + last - first ? "span" : "b", {}, hex(byte))),
  );
  put(
    "hex-caption",
    html("b", {}, `Bytes ${grouped(first)} to ${grouped(last)},`),
    " in bold, hold the block's bits",
  );
}

// Lights up all that belongs to one coefficient, and tells its story beside the settings.
function showCoefficient({ plane, coded, block, column, row, name, symbols }, position) {
  const rank = RANKS[position];
  for (const element of all("[data-rank]")) {
    const { rank: own, first = own, last = own } = element.dataset;
    element.classList.toggle("lit", first <= rank && rank <= last);
  }
  for (const grid of all(".pointable"))
    grid.setAttribute("aria-activedescendant", `${grid.id}-${position}`);
  paintPattern(position, byId("pattern"));
  const at = 64 * block + position;
  const symbol = symbols.find(({ last }) => rank <= last);
  const division = `${signed(plane.eighths[at] / 8)} ÷ ${coded.table[position]}`;
  put("where", html("b", {}, `${name} block: row ${row}, column ${column}`));
  put(
    "arithmetic",
    `${rank ? `AC ${rank}` : "DC"}: ${division} rounds to ${signed(coded.levels[at])}`,
  );
  put("coded", `${symbol.meaning}: `, codeOf(symbol), extraOf(symbol));
}
