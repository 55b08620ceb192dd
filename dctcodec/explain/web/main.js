// What the reader has chosen, and the events that change it.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// A spot in the picture, so that it stays put when the blocks change size.
let spot = [0, 0];
let pointed = 1;
let switchedOn = [];
let view;

function currentView() {
  const sampling = data.samplings[byId("subsampling").value];
  const place = byId("plane").selectedIndex;
  const stop = sampling.stops[byId("quality").value];
  const plane = sampling.planes[place];
  const [column, row] = spot.map((at, axis) => Math.floor(at / (8 * plane.cell[axis])));
  const block = row * plane.columns + column;
  const coded = stop.planes[place];
  return {
    sampling,
    stop,
    plane,
    coded,
    column,
    row,
    block,
    x: spot[0],
    y: spot[1],
    cell: plane.cell,
    name: PLANE_NAMES[place],
    quality: data.qualities[byId("quality").value],
    zoom: 2 ** byId("zoom").value,
    symbols: symbolsOf({ stop, coded, block }),
  };
}

function showBlock() {
  view = currentView();
  const parts = [showComparison, showHeatMaps, showRebuiltBlock, showGrids, showSymbols, showBytes];
  for (const show of [...parts, drawPictures]) show(view);
  showCoefficient(view, pointed);
}

function showEverything() {
  view = currentView();
  for (const show of [showFile, showCurve, showTiles]) show(view);
  for (const span of all(".plane-name")) span.textContent = view.name;
  showPlanes("sampled", view.sampling.planes);
  setPicture(byId("picker"), view.stop.bitmap);
  showSwitches();
}

function showSwitches() {
  all("#switches td").forEach((cell, at) => cell.setAttribute("aria-selected", switchedOn[at]));
  byId("count").value = switchedOn.filter(Boolean).length;
  put("count-value", byId("count").value);
  rebuild(view, switchedOn);
  showBlock();
}

function chooseSpot(x, y) {
  spot = [clamp(x, 0, data.width - 1), clamp(y, 0, data.height - 1)];
}

function point(position) {
  pointed = position;
  showCoefficient(view, pointed);
}

function keepFirst(count) {
  switchedOn = RANKS.map((rank) => rank < count);
}

function flipSwitch() {
  switchedOn[pointed] = !switchedOn[pointed];
  showSwitches();
}

function onArrows(element, move) {
  element.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    if (move(...ARROWS[event.key], event.target) !== false) event.preventDefault();
  });
}

function setUpOrigin() {
  document.title = `Inside a JPEG: ${data.name}`;
  document.body.classList.toggle("is-grey", isGrey);
  put("name", data.name);
  put("raw-bytes", grouped(data.pixels.length));
  if (!data.source) return;
  const { process, quality, subsampling, comment } = data.source;
  const facts = [process, quality && `quality about ${quality}`, subsampling].filter(Boolean);
  byId("source").hidden = false;
  put(
    "source",
    `This was a JPEG file already (${facts.join(", ")}). The page encodes its pixels afresh, so`,
    " the bits below are those of a new file. PSNR is measured against those pixels, so the curve",
    " can spike near the file’s own quality: rounding to the same steps again loses almost nothing.",
    comment && ` Its comment reads: “${comment}”`,
  );
}

function setUpRegion() {
  const { size } = data.whole;
  let box = data.whole.region;
  function move(...by) {
    const shift = by.map((step, axis) => clamp(step, -box[axis], size[axis] - box[axis + 2]));
    showRegion((box = box.map((edge, i) => edge + shift[i % 2])));
  }
  byId("region").hidden = false;
  put("note", data.note);
  showRegion(box);
  onArrows(byId("overview"), (across, down) => move(16 * across, 16 * down));
  byId("overview").onclick = (event) => {
    const clicked = pointIn(event.target, [0, 0, ...size], event);
    move(
      ...clicked.map((at, axis) => 16 * Math.round((at - (box[axis] + box[axis + 2]) / 2) / 16)),
    );
  };
}

function setUpPictures() {
  const { planes } = data.samplings["4:4:4"];
  for (const id of ["planes", "sampled"]) {
    put(
      id,
      ...planes.map(() =>
        html("figure", {}, html("canvas", { class: "picture" }), html("figcaption")),
      ),
    );
  }
  showPlanes("planes", planes);
  for (const canvas of all(".scale canvas")) paint(64, 1, (x) => VIRIDIS(x / 63), canvas);
  for (const canvas of all(".picture")) {
    const label = "A view of the picture. The arrow keys choose a block.";
    filled(canvas, { tabindex: canvas.id ? 0 : -1, role: "application", "aria-label": label });
    canvas.onclick = (event) => {
      const { box, plane } = pictures.get(canvas);
      chooseSpot(...pointIn(canvas, box, event));
      if (plane === undefined) return showBlock();
      byId("plane").selectedIndex = plane;
      showEverything();
    };
  }
  onArrows(document, (across, down, target) => {
    // With nothing in focus, up and down still scroll the page.
    if (target === document.body && across) byId("picker").focus({ preventScroll: true });
    else if (!pictures.has(target)) return false;
    chooseSpot(view.x + 8 * across * view.cell[0], view.y + 8 * down * view.cell[1]);
    showBlock();
  });
}

function setUpGrids() {
  for (const grid of all(".grid")) {
    const pointable = grid.matches(".pointable");
    const cell = (at) =>
      html("td", pointable ? { id: `${grid.id}-${at}`, "data-rank": RANKS[at] } : {});
    grid.append(...range(8).map((y) => html("tr", {}, ...range(8).map((x) => cell(8 * y + x)))));
    if (!pointable) continue;
    filled(grid, { tabindex: 0, role: "grid" });
    onArrows(grid, (across, down) =>
      point(8 * clamp((pointed >> 3) + down, 0, 7) + clamp((pointed % 8) + across, 0, 7)),
    );
  }
  all("#patterns td, #switches td").forEach((cell, i) => {
    filled(cell, { "aria-label": `${i % 8} across, ${(i % 64) >> 3} down` }, paintPattern(i % 64));
  });
  drawPath("whole-path", 64);
  // Moves, as a pointer at rest must not undo the keys when the page changes beneath it.
  for (const type of ["pointermove", "pointerdown"]) {
    document.addEventListener(type, ({ target }) => {
      const position = data.zigzag[target.closest?.("[data-rank]")?.dataset.rank];
      if (position !== undefined && position !== pointed) point(position);
    });
  }
  byId("switches").onclick = flipSwitch;
  byId("switches").onkeydown = (event) => {
    if (event.key !== " " && event.key !== "Enter") return;
    event.preventDefault();
    flipSwitch();
  };
}

function setUpSettings() {
  const samplings = Object.keys(data.samplings);
  put("subsampling", ...samplings.map((name) => html("option", {}, name)));
  put("plane", ...PLANE_NAMES.slice(0, isGrey ? 1 : 3).map((name) => html("option", {}, name)));
  byId("subsampling").value = samplings.at(-1);
  Object.assign(byId("quality"), {
    max: data.qualities.length - 1,
    value: data.qualities.indexOf(75),
  });
  for (const id of ["quality", "subsampling", "plane"]) byId(id).oninput = showEverything;
  byId("zoom").oninput = showBlock;
  byId("count").oninput = ({ target }) => {
    keepFirst(target.valueAsNumber);
    pointed = data.zigzag[Math.max(0, target.valueAsNumber - 1)];
    showSwitches();
  };
  keepFirst(3);
}

// A block that has something to show without being crowded, from near the middle.
function chooseFirstBlock() {
  const { plane, coded } = currentView();
  const centre = (block) => [
    8 * (block % plane.columns) + 4,
    8 * Math.floor(block / plane.columns) + 4,
  ];
  const cost = (block) => {
    const [x, y] = centre(block);
    const pixels = ofBlock(plane.samples, block);
    const contrast = Math.max(...pixels) - Math.min(...pixels);
    const distance = Math.hypot(x - data.width / 2, y - data.height / 2);
    return 2 * Math.abs(coded.bits[block] - 80) + distance - contrast;
  };
  chooseSpot(...centre(range(coded.bits.length).sort((a, b) => cost(a) - cost(b))[0]));
}

setUpOrigin();
if (data.whole) setUpRegion();
setUpPictures();
setUpGrids();
setUpSettings();
chooseFirstBlock();
showEverything();
