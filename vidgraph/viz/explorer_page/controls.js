// Mouse, touch and keys. Each changes the state, and then everything is shown afresh.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAGES = { PageUp: -1, PageDown: 1 };
const clamp = (x, low, high) => Math.max(low, Math.min(high, x));
const options = (list) => list.map(({ name }, i) => new Option(name, i));
let timer = 0;

function showPanel({ box, view, method, level }) {
  const part = (name) => box.querySelector(name);
  const stops = stopsOf(method);
  const text = counted(level.count, "segment");
  part(".method").value = data.methods.indexOf(method);
  Object.assign(part(".count"), { min: stops[0], max: stops.at(-1), value: level.count, hidden: Boolean(method.levels) });
  part(".level-text").textContent = method.levels ? text : text.split(" ")[1];
  Object.assign(part(".level"), { max: stops.length - 1, value: stops.findIndex((count) => count >= level.count), disabled: stops.length < 2 });
  part(".level").setAttribute("aria-valuetext", text);
  part("datalist").replaceChildren(new Option("", stops.indexOf(method.own)));
  part(".own").textContent = level.count === method.own ? "At its own level" : `Own level: ${format(method.own)}`;
  part(".own").setAttribute("aria-pressed", level.count === method.own);
  view.setAttribute("aria-label", `Frame ${frameName(state.frame)}, with ${text} of ${method.name}`);
}

function showFrame() {
  samplePictures();
  const text = `frame ${frameName(state.frame)} of ${frameName(0)}–${frameName(pictures.length - 1)}`;
  element("frame").value = state.frame;
  element("frame").setAttribute("aria-valuetext", text);
  element("frame-text").textContent = text;
  element("save").disabled = !objectsHere().size;
  shownPanels().forEach(showPanel);
  showAnswers();
  showValues();
  drawAreas();
  drawStills();
  drawViews();
}

function show() {
  element("masking").hidden = !masking();
  element("paint").disabled = masking();
  element("beside").value = state.panels[1].box.hidden ? "none" : data.methods.indexOf(state.panels[1].method);
  for (const panel of shownPanels()) panel.meeting = state.b === NONE ? null : meeting(panel);
  state.areas = state.a === NONE ? null : areasOfA(state.panels[0].level);
  showFrame();
}

function goTo(frame) {
  state.frame = clamp(frame, 0, pictures.length - 1);
  showFrame();
}

function togglePlay() {
  timer = timer ? clearInterval(timer) : setInterval(() => goTo((state.frame + 1) % pictures.length), 1000 / data.fps);
  element("play").textContent = timer ? "Pause" : "Play";
}

function setCursor(cursor) {
  const before = pointedNode();
  state.cursor = cursor && [clamp(Math.floor(cursor[0]), 0, WIDTH - 1), clamp(Math.floor(cursor[1]), 0, HEIGHT - 1)];
  if (pointedNode() === before) return;
  drawViews();
  showValues();
}

function pointOf({ clientX, clientY, target }) {
  const { left, top, width, height } = target.getBoundingClientRect();
  return [((clientX - left) * WIDTH) / width, ((clientY - top) * HEIGHT) / height];
}

function choose(panel) {
  const node = pointedNode();
  if (node === NONE) return;
  element("object").value = clamp(Math.round(element("object").value), 1, 255);
  if (masking()) toggleSegment(panel, Number(element("object").value));
  else chooseEnd(node);
  show();
}

function clear() {
  if (masking()) state.strokes = [];
  else setEnds(NONE, NONE);
  show();
}

// The first pixel in a direction that belongs to another node, or the last one of the picture.
function nextSuperpixel([x, y], [dx, dy]) {
  const start = pointedNode();
  const inside = () => x >= 0 && x < WIDTH && y >= 0 && y < HEIGHT;
  do [x, y] = [x + dx, y + dy];
  while (inside() && [start, NONE].includes(state.nodeAt[y * WIDTH + x]));
  return [x, y];
}

function pressInPicture(panel, event) {
  const { key } = event;
  const ours = key in ARROWS || key in PAGES || key === "Enter" || key === " ";
  if (!ours || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (!state.cursor) setCursor([WIDTH / 2, HEIGHT / 2]);
  if (key in PAGES) goTo(state.frame + PAGES[key]);
  else if (!(key in ARROWS)) choose(panel);
  else if (event.shiftKey) setCursor(state.cursor.map((at, k) => at + ARROWS[key][k] * Math.ceil(scale)));
  else setCursor(nextSuperpixel(state.cursor, ARROWS[key]));
  element("spoken").textContent = pointedNode() === NONE ? "No node" : `Node ${pointedNode()}`;
}

function addPanel(number) {
  const box = element("panel").content.firstElementChild.cloneNode(true);
  const part = (name) => box.querySelector(name);
  const view = Object.assign(part(".view"), { width: WIDTH, height: HEIGHT });
  const panel = { box, view, still: make("canvas", { width: WIDTH, height: HEIGHT }), counts: new Map() };
  const change = (method, count) => (setLevel(panel, method, count), show());
  view.style.setProperty("--shape", WIDTH / HEIGHT);
  part("datalist").id = `own-level-${number}`;
  part(".level").setAttribute("list", part("datalist").id);
  part(".method").append(...options(data.methods));
  part(".method").onchange = ({ target }) => change(data.methods[target.value]);
  part(".level").oninput = ({ target }) => change(panel.method, stopsOf(panel.method)[target.value]);
  part(".count").onchange = ({ target }) => change(panel.method, clamp(Math.round(target.value), Number(target.min), Number(target.max)));
  part(".own").onclick = () => change(panel.method, panel.method.own);

  view.onpointermove = (event) => void (event.pointerType !== "touch" && setCursor(pointOf(event)));
  view.onpointerleave = view.onblur = () => setCursor(null);
  view.onfocus = () => void (!state.cursor && view.matches(":focus-visible") && setCursor([WIDTH / 2, HEIGHT / 2]));
  view.onclick = (event) => {
    const hovering = state.cursor; // A finger leaves no cursor behind.
    setCursor(pointOf(event));
    choose(panel);
    if (!hovering) setCursor(null);
  };
  view.addEventListener("keydown", (event) => pressInPicture(panel, event));

  box.hidden = number > 0;
  setLevel(panel, data.methods[0]);
  state.panels.push(panel);
  element("panels").append(box);
}

[0, 1].forEach(addPanel);
const fields = ["geodesic", "minimax"].map((name) => new Option(`${name} distance from A`, name));
element("paint").append(new Option("segments"), ...fields, new Option("none"), ...options(data.nodeValues));
element("edges").append(new Option("none"), ...options(data.edgeValues));
element("beside").append(new Option("none"), ...options(data.methods));
element("beside").onchange = ({ target }) => {
  state.panels[1].box.hidden = target.value === "none";
  if (target.value !== "none") setLevel(state.panels[1], data.methods[target.value]);
  show();
};
element("frame").max = pictures.length - 1;
element("frame").oninput = ({ target }) => goTo(Number(target.value));
element("timeline").onclick = ({ offsetX, target }) => goTo(Math.floor((offsetX * pictures.length) / target.clientWidth));
element("paint").onchange = element("edges").onchange = element("tool").onchange = window.onresize = show;
element("play").onclick = togglePlay;
element("clear").onclick = clear;
element("save").onclick = saveMask;
document.addEventListener("keydown", ({ key }) => key === "Escape" && (setEnds(NONE, NONE), show()));
show();
document.body.dataset.ready = "true";
