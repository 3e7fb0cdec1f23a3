// Drawing and controls.

const element = (id) => document.getElementById(id);
const data = await unpack(JSON.parse(element("data").textContent));
const pictures = await Promise.all(
  data.frames.map((src) => new Promise((done) => {
    const image = Object.assign(new Image(), { src, onload: () => done(image) });
  })),
);
const { width, height, frameOf, place } = data;
const zoom = Math.max(1, Math.round(1000 / Math.max(width, height)));
const view = Object.assign(element("view"), { width: width * zoom, height: height * zoom });
const layer = Object.assign(document.createElement("canvas"), { width, height });
const neighbours = neighbourLists(data);
const areas = data.nodeValues.find(({ name }) => name === "area").values;
const state = { frame: 0, method: null, counts: [], ids: null, selected: -1, field: null, pointer: null, timer: 0 };
const RAMP = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

const format = (x) => (Number.isInteger(x) ? x.toLocaleString("en") : Number.isFinite(x) ? x.toPrecision(3) : "none");
const segmentCount = (n) => `${format(n)} segment${n === 1 ? "" : "s"}`;
const segmentColor = (id) => data.palette[id < 256 ? id : (id % 251) + 1];

// Return a colouring of `values`, and add its scale to the panel.
function colorScale(name, values) {
  let [low, high] = [Infinity, -Infinity];
  for (const v of values) if (Number.isFinite(v)) [low, high] = [Math.min(low, v), Math.max(high, v)];
  const textContent = `${name}: ${format(low)} to ${format(high)}`;
  element("scales").append(Object.assign(document.createElement("div"), { className: "scale", textContent }));
  return (i) => {
    if (!Number.isFinite(values[i])) return [0, 0, 0];
    const at = (3.999 * (values[i] - low)) / (high - low || 1);
    const step = Math.floor(at);
    return RAMP[step].map((c, k) => c + (at - step) * (RAMP[step + 1][k] - c));
  };
}

function nodePainter() {
  const paint = element("paint").value;
  if (paint === "none") return () => [0, 0, 0, 0];
  if (paint === "segments" || (paint === "field" && !state.field)) {
    const chosen = state.ids[state.selected];
    return (i) => (state.selected < 0 || state.ids[i] === chosen ? [...segmentColor(state.ids[i]), 125] : [0, 0, 0, 150]);
  }
  const { name, values } = paint === "field" ? { name: "geodesic distance", values: state.field } : data.nodeValues[paint];
  const color = colorScale(name, values);
  return (i) => [...color(i), 225];
}

function drawNodes(context) {
  const map = data.maps[state.frame];
  const painter = nodePainter();
  const colors = new Map([[-1, [0, 0, 0, 0]]]);
  const tint = new ImageData(width, height);
  map.forEach((node, p) => {
    if (!colors.has(node)) colors.set(node, painter(node));
    tint.data.set(colors.get(node), 4 * p);
  });
  layer.getContext("2d").putImageData(tint, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, 0, 0);
  if (element("paint").value === "none") return;

  const chosen = state.ids[state.selected];
  const parts = (a, b) => a !== b && (state.selected < 0 || a === chosen || b === chosen);
  context.beginPath();
  map.forEach((node, p) => {
    const [x, y, id] = [p % width, Math.floor(p / width), state.ids[node]];
    if (x && parts(id, state.ids[map[p - 1]])) context.rect(x, y, 0, 1);
    if (y && parts(id, state.ids[map[p - width]])) context.rect(x, y, 1, 0);
  });
  Object.assign(context, { strokeStyle: "white", lineWidth: 1.2 / zoom });
  context.stroke();
}

function drawEdges(context) {
  const attribute = data.edgeValues[element("edges").value];
  if (!attribute) return;
  const color = colorScale(attribute.name, attribute.values);
  context.lineWidth = 2 / zoom;
  for (let e = 0; e < attribute.values.length; e++) {
    const [u, v] = [data.spatial[2 * e], data.spatial[2 * e + 1]];
    if (frameOf[u] !== state.frame) continue;
    context.strokeStyle = `rgb(${color(e)})`;
    context.beginPath();
    context.moveTo(place[2 * u], place[2 * u + 1]);
    context.lineTo(place[2 * v], place[2 * v + 1]);
    context.stroke();
  }
}

function drawTimeline() {
  const canvas = Object.assign(element("timeline"), { width: 1000 });
  const context = canvas.getContext("2d");
  const step = canvas.width / pictures.length;
  let text = "Click a superpixel for its geodesic field and its segment through time.";
  if (state.selected >= 0) {
    const chosen = state.ids[state.selected];
    const area = new Float64Array(pictures.length);
    state.ids.forEach((id, i) => id === chosen && (area[frameOf[i]] += areas[i]));
    const top = Math.max(...area);
    context.fillStyle = `rgb(${segmentColor(chosen)})`;
    area.forEach((a, t) => context.fillRect(t * step, canvas.height, step * 0.9, (-canvas.height * a) / top));
    text = `Node ${state.selected}: its segment spans frames ${area.findIndex(Boolean)} to ` +
      `${area.findLastIndex(Boolean)}, with the areas above. Click it again, or press Escape, to clear.`;
  }
  context.fillStyle = "white";
  context.fillRect((state.frame + 0.45) * step - 1, 0, 2, canvas.height);
  element("selection").textContent = text;
}

const hovered = () => (state.pointer === null ? -1 : data.maps[state.frame][state.pointer]);

function showValues() {
  const node = hovered();
  const rows = node < 0 ? [] : [["node", String(node)], ...data.nodeValues.map((a) => [a.name, format(a.values[node])])];
  if (node >= 0 && state.field) rows.push(["geodesic distance", format(state.field[node])]);
  const merge = node >= 0 && state.field && state.method.merges && joiningMerge(state.method, node, state.selected);
  if (merge) rows.push(["joins the selection at", segmentCount(merge.count)], ["cost of that merge", format(merge.cost)]);
  element("hover").replaceChildren();
  for (const cells of rows) {
    const row = element("hover").insertRow();
    for (const cell of cells) row.insertCell().textContent = cell;
  }
}

function draw() {
  const context = view.getContext("2d");
  element("scales").replaceChildren();
  context.setTransform(zoom, 0, 0, zoom, 0, 0);
  context.imageSmoothingEnabled = true;
  context.drawImage(pictures[state.frame], 0, 0);
  drawNodes(context);
  drawEdges(context);
  if (frameOf[state.selected] === state.frame) {
    context.fillStyle = "red";
    context.beginPath();
    context.arc(place[2 * state.selected], place[2 * state.selected + 1], 6 / zoom, 0, 7);
    context.fill();
  }
  drawTimeline();
  showValues();
  element("frame").value = state.frame;
  element("frame-text").value = `frame ${state.frame} of 0–${pictures.length - 1}`;
}

function setLevel() {
  const index = Number(element("level").value);
  state.count = state.counts[index];
  state.ids = state.method.merges ? cutTree(state.method, state.count) : state.method.levels[index].ids;
  element("level-text").value = segmentCount(state.count);
  draw();
}

function setMethod() {
  const method = (state.method = data.methods[element("method").value]);
  if (method.merges) {
    const fewest = frameOf.length - method.merges.length / 2;
    const ladder = Array.from({ length: 121 }, (_, i) => Math.round(fewest * (frameOf.length / fewest) ** (i / 120)));
    state.counts = [...new Set([...ladder, method.start])].sort((a, b) => a - b);
  } else {
    state.counts = method.levels.map(({ count }) => count);
  }
  const misses = state.counts.map((count) => Math.abs(Math.log(count / (state.count ?? method.start))));
  Object.assign(element("level"), { max: state.counts.length - 1, value: misses.indexOf(Math.min(...misses)) });
  setLevel();
}

function select(node) {
  state.selected = node === state.selected ? -1 : node;
  state.field = state.selected < 0 ? null : geodesicField(data, neighbours, node);
  if (["segments", "field"].includes(element("paint").value)) element("paint").value = state.field ? "field" : "segments";
  draw();
}

function goTo(frame) {
  state.frame = (frame + pictures.length) % pictures.length;
  draw();
}

function togglePlay() {
  state.timer = state.timer ? clearInterval(state.timer) : setInterval(() => goTo(state.frame + 1), Math.min(500, 1000 / data.fps));
  element("play").textContent = state.timer ? "Pause" : "Play";
}

function point({ offsetX, offsetY }) {
  const cell = (offset, shown, size) => Math.max(0, Math.min(size - 1, Math.floor((offset * size) / shown)));
  state.pointer = cell(offsetY, view.clientHeight, height) * width + cell(offsetX, view.clientWidth, width);
}

const options = (list) => list.map(({ name }, i) => new Option(name, i));
element("method").append(...options(data.methods));
element("paint").append(new Option("segments"), new Option("geodesic field", "field"), new Option("none"), ...options(data.nodeValues));
element("edges").append(new Option("none"), ...options(data.edgeValues));
element("frame").max = pictures.length - 1;
element("frame").oninput = ({ target }) => goTo(Number(target.value));
element("level").oninput = setLevel;
element("method").onchange = setMethod;
element("paint").onchange = element("edges").onchange = draw;
element("play").onclick = togglePlay;
view.onmousemove = (event) => (point(event), showValues());
view.onclick = (event) => (point(event), select(hovered()));
document.onkeydown = ({ key }) => key === "Escape" && select(-1);
setMethod();
document.body.dataset.ready = "true";
