// The pictures, and the strip of bars under the time line.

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
const TINTS = data.palette.map((rgb, color) => (color ? [...rgb, 255 * data.tint] : BARE));
const cssColor = (color) => (color ? `rgb(${data.palette[color]})` : "#c8c8c8");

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

// Paint the pixels, and outline the segments.
function drawSegments(context, panel, painter) {
  const { segmentAt } = panel;
  const image = new ImageData(WIDTH, HEIGHT);
  const thick = Math.max(1, Math.round(unitOf(panel)));
  for (let p = 0; painter && p < segmentAt.length; p++) {
    const onOutline = (p % WIDTH >= thick && segmentAt[p] !== segmentAt[p - thick]) || (p >= thick * WIDTH && segmentAt[p] !== segmentAt[p - thick * WIDTH]);
    const color = onOutline ? OUTLINE : painter(panel, p);
    for (let k = 0; k < 4; k++) image.data[4 * p + k] = color[k];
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

function drawLine(context, points, strokeStyle, lineWidth, dashes = []) {
  Object.assign(context, { strokeStyle, lineWidth, lineCap: dashes.length ? "butt" : "round", lineJoin: "round" });
  context.setLineDash(dashes);
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  context.stroke();
}

const drawEdge = (context, e, ...look) => drawLine(context, endsOf(e).map(placeOf), ...look);

// Return the function that draws this frame's edges. Temporal ones lead on to the next frame.
function edgePainter() {
  const attribute = data.edgeValues[element("edges").value];
  if (!attribute) return () => {};
  const color = colorScale(attribute);
  const ahead = attribute.kind === "temporal" ? 1 : 0;
  const shown = [];
  for (let e = 0; e < lengths.length; e++) {
    const [u, v] = [frameOf[edges[2 * e]], frameOf[edges[2 * e + 1]]];
    if (Math.min(u, v) === state.frame && Math.abs(u - v) === ahead) shown.push(e);
  }
  return (context, unit) => {
    // A rim of the opposite lightness keeps an edge in sight over nodes of its own colour.
    for (const e of shown) drawEdge(context, e, color(e)[1] < 110 ? "white" : "black", 1 + 2.2 * unit);
    for (const e of shown) drawEdge(context, e, `rgb(${color(e)})`, 1 + unit);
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

// Draw what does not follow the pointer, once, on each panel's hidden `still`.
function drawStills() {
  element("scales").replaceChildren();
  const [painter, drawEdges] = [tool().painter(), edgePainter()];
  for (const panel of shownPanels()) {
    const context = panel.still.getContext("2d");
    if (pictures[state.frame]?.naturalWidth) context.drawImage(pictures[state.frame], 0, 0, WIDTH, HEIGHT);
    drawSegments(context, panel, painter);
    if (tool().onLevels) drawEdges(context, unitOf(panel));
    tool().decorate?.(context, panel, unitOf(panel));
  }
}

function drawViews() {
  const node = pointedNode();
  for (const panel of shownPanels()) {
    const context = panel.view.getContext("2d");
    context.drawImage(panel.still, 0, 0);
    if (node !== NONE) drawBorders(context, (u, v) => u === node || v === node, MARKS.pointer, 2 * unitOf(panel));
    tool().drawDraft?.(context, unitOf(panel));
  }
}

// Draw a bar for each frame, from 0 to 1, in one of `rows` rows of the strip.
function drawBars(heights, fillStyle, row = 0, rows = 1) {
  const { width, height } = element("timeline");
  const [context, step] = [element("timeline").getContext("2d"), width / N_FRAMES];
  context.fillStyle = fillStyle;
  heights.forEach((share, t) => context.fillRect(t * step, (height * (row + 1)) / rows, Math.max(1, step * 0.9), (-height * share) / rows));
}

function drawTimeline() {
  const { width, height } = element("timeline");
  const context = element("timeline").getContext("2d");
  context.clearRect(0, 0, width, height);
  const caption = tool().drawStrip?.() ?? "";
  element("strip-text").textContent = caption;
  element("timeline").hidden = !caption;
  context.fillStyle = "white";
  context.fillRect(((state.frame + 0.45) * width) / N_FRAMES - 2, 0, 4, height);
}
