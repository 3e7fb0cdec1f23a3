// The pictures, and the bars of area.

const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const MARKS = { geodesic: "#35e0ff", minimax: "#ffa726", meeting: "#ff4fd8", pointer: "#ffff00" };
const [BARE, DIMMED, OUTLINE] = [[0, 0, 0, 0], [0, 0, 0, 120], [255, 255, 255, 255]];
const layer = make("canvas", { width: WIDTH, height: HEIGHT });
const placeOf = (node) => [
  ((data.place[2 * node] + 0.5) * WIDTH) / data.width,
  ((data.place[2 * node + 1] + 0.5) * HEIGHT) / data.height,
];
const endsOf = (e) => [edges[2 * e], edges[2 * e + 1]];
const inFrame = (node) => frameOf[node] === state.frame;
const unitOf = ({ view }) => WIDTH / (view.clientWidth || WIDTH); // One pixel of the screen.
const tinted = (color) => (color ? [...data.palette[color], 255 * data.tint] : BARE);

// Return a colouring of `values`, and add its scale to the page.
function colorScale({ name, values }) {
  let [low, high] = [Infinity, -Infinity];
  for (const v of values) if (Number.isFinite(v)) [low, high] = [Math.min(low, v), Math.max(high, v)];
  const bar = make("div", { className: "scale", textContent: `${name}: ${format(low)} to ${format(high)}` });
  bar.style.setProperty("--ramp", `linear-gradient(90deg, ${RAMP.map((color) => `rgb(${color})`)})`);
  element("scales").append(bar);
  return (i) => {
    if (!Number.isFinite(values[i])) return [0, 0, 0];
    const at = (3.999 * (values[i] - low)) / (high - low || 1);
    const step = Math.floor(at);
    return RAMP[step].map((c, k) => c + (at - step) * (RAMP[step + 1][k] - c));
  };
}

// Return the function that gives the RGBA of a panel's pixel.
function pixelPainter() {
  const paint = element("paint").value;
  if (masking()) return (_, p) => tinted(state.objectAt[p]);
  const field = state.fromA?.[paint] && { name: `${paint} distance from A`, values: state.fromA[paint].distances };
  const column = field || data.nodeValues[paint];
  if (column) {
    const color = colorScale(column);
    return (_, p) => (state.nodeAt[p] === NONE ? BARE : [...color(state.nodeAt[p]), 225]);
  }
  if (paint === "none") return () => BARE;
  return ({ level, segmentAt }, p) => {
    const chosen = state.a === NONE || [state.a, state.b].some((end) => level.segments[end] === segmentAt[p]);
    return chosen ? tinted(level.colorOf(segmentAt[p])) : DIMMED;
  };
}

// Paint the pixels, and outline the segments.
function drawSegments(context, panel, painter) {
  const [{ nodeAt, objectAt }, { segmentAt }] = [state, panel];
  const image = new ImageData(WIDTH, HEIGHT);
  const outlined = masking() || element("paint").value !== "none";
  const thick = Math.max(1, Math.round(unitOf(panel)));
  for (let p = 0, color; p < nodeAt.length; p++) {
    // The colour can change only where one of these does.
    if (!p || nodeAt[p] !== nodeAt[p - 1] || segmentAt[p] !== segmentAt[p - 1] || objectAt?.[p] !== objectAt?.[p - 1]) color = painter(panel, p);
    const onOutline = (p % WIDTH >= thick && segmentAt[p] !== segmentAt[p - thick]) || (p >= thick * WIDTH && segmentAt[p] !== segmentAt[p - thick * WIDTH]);
    for (let k = 0; k < 4; k++) image.data[4 * p + k] = (outlined && onOutline ? OUTLINE : color)[k];
  }
  layer.getContext("2d").putImageData(image, 0, 0);
  context.drawImage(layer, 0, 0);
}

// Thicken the borders between the pixels whose two nodes pass `test`.
function drawBorders(context, test, color, width) {
  const { nodeAt } = state;
  context.fillStyle = color;
  for (let p = 0; p < nodeAt.length; p++) {
    const [node, left, above] = [nodeAt[p], p % WIDTH ? nodeAt[p - 1] : nodeAt[p], p < WIDTH ? nodeAt[p] : nodeAt[p - WIDTH]];
    if ((node !== left && test(node, left)) || (node !== above && test(node, above))) {
      context.fillRect((p % WIDTH) - width / 2, Math.floor(p / WIDTH) - width / 2, width, width);
    }
  }
}

function drawEdge(context, e, strokeStyle, lineWidth, dashes = []) {
  const [from, to] = endsOf(e).map(placeOf);
  Object.assign(context, { strokeStyle, lineWidth, lineCap: dashes.length ? "butt" : "round" });
  context.setLineDash(dashes);
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
}

// Return the function that draws this frame's edges. Temporal ones lead on to the next frame.
function edgePainter() {
  const attribute = data.edgeValues[element("edges").value];
  if (!attribute) return () => {};
  const color = colorScale(attribute);
  const ahead = attribute.kind === "temporal" ? 1 : 0;
  return (context) => {
    for (let e = 0; e < lengths.length; e++) {
      const [u, v] = [frameOf[edges[2 * e]], frameOf[edges[2 * e + 1]]];
      if (Math.min(u, v) === state.frame && Math.abs(u - v) === ahead) drawEdge(context, e, `rgb(${color(e)})`, 2);
    }
  };
}

function drawBadge(context, [x, y], text, fillStyle, size, here) {
  Object.assign(context, { fillStyle, strokeStyle: "black", lineWidth: size / 8, globalAlpha: here ? 1 : 0.55 });
  context.setLineDash([]);
  context.beginPath();
  context.arc(x, y, size, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
  Object.assign(context, { fillStyle: "black", font: `bold ${1.4 * size}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  context.fillText(text, x, y + size / 10);
  context.globalAlpha = 1;
}

// What lies in other frames is dashed or faded.
function drawComparison(context, panel, unit) {
  if (state.paths) {
    const key = (u, v) => Math.min(u, v) * frameOf.length + Math.max(u, v);
    const pairs = new Set(panel.meeting.edges.map((e) => key(...endsOf(e))));
    drawBorders(context, (u, v) => pairs.has(key(u, v)), MARKS.meeting, 3 * unit);
    for (const [name, width] of [["minimax", 5], ["geodesic", 2.5]]) {
      for (const e of state.paths[name]) {
        drawEdge(context, e, MARKS[name], width * unit, endsOf(e).every(inFrame) ? [] : [5 * unit, 3 * unit]);
      }
    }
    const [from, to] = endsOf(state.paths.pass).map(placeOf);
    const middle = [0, 1].map((k) => (from[k] + to[k]) / 2);
    drawBadge(context, middle, "×", MARKS.minimax, 7 * unit, endsOf(state.paths.pass).some(inFrame));
  }
  for (const [name, node] of [["A", state.a], ["B", state.b]]) {
    if (node !== NONE) drawBadge(context, placeOf(node), name, "white", 9 * unit, inFrame(node));
  }
}

// Draw what does not follow the pointer, once, on each panel's hidden `still`.
function drawStills() {
  element("scales").replaceChildren();
  const [painter, drawEdges] = [pixelPainter(), edgePainter()];
  for (const panel of shownPanels()) {
    const context = panel.still.getContext("2d");
    context.drawImage(pictures[state.frame], 0, 0, WIDTH, HEIGHT);
    drawSegments(context, panel, painter);
    drawEdges(context);
    if (!masking()) drawComparison(context, panel, unitOf(panel));
  }
}

function drawViews() {
  const node = pointedNode();
  for (const panel of shownPanels()) {
    const context = panel.view.getContext("2d");
    context.drawImage(panel.still, 0, 0);
    if (node !== NONE) drawBorders(context, (u, v) => u === node || v === node, MARKS.pointer, 2 * unitOf(panel));
  }
}

function drawAreas() {
  element("areas").hidden = state.a === NONE || masking();
  if (element("areas").hidden) return;
  const { method, level } = state.panels[0];
  const area = state.areas;
  const top = area.reduce((a, b) => Math.max(a, b), 1);
  const { width, height } = element("timeline");
  const [context, step] = [element("timeline").getContext("2d"), width / area.length];
  context.clearRect(0, 0, width, height);
  const color = level.colorOf(level.segments[state.a]);
  context.fillStyle = color ? `rgb(${data.palette[color]})` : "grey";
  area.forEach((a, t) => context.fillRect(t * step, height, step * 0.9, (-height * a) / top));
  context.fillStyle = "white";
  context.fillRect((state.frame + 0.45) * step - 2, 0, 4, height);
  element("area-text").textContent =
    `Area of A's segment in ${method.name}, by frame, from 0 up to ${counted(top, "pixel")}. ` +
    `It spans ${frameSpan(area.findIndex(Boolean), area.findLastIndex(Boolean))}, and has ${format(area[state.frame])} here.`;
}
