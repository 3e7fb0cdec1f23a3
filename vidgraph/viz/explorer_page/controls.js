// Mouse, touch and keys. Each changes the state, and then everything is shown afresh.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAGES = { PageUp: -1, PageDown: 1 };
const options = (list) => list.map(({ name }, i) => new Option(name, i));
const DRAG_FROM = 5; // Pixels of the screen. A shorter move is a click by an unsteady hand.
let playing = null; // Stands for the run of `togglePlay` that is playing.

// Only a change of level writes to these controls, so nothing overwrites a count as it is typed.
function changeLevel(panel, ...choice) {
  setLevel(panel, ...choice);
  const { box, method, level } = panel;
  const part = (name) => box.querySelector(name);
  const stops = stopsOf(method);
  const text = `${counted(level.count, "segment")} in the whole clip`;
  part(".method").value = data.methods.indexOf(method);
  Object.assign(part(".count"), { min: stops[0], max: stops.at(-1), value: level.count, hidden: Boolean(method.levels) });
  part(".level-text").textContent = method.levels ? text : text.slice(text.indexOf(" ") + 1);
  Object.assign(part(".level"), { max: stops.length - 1, value: stops.findIndex((count) => count >= level.count), disabled: stops.length < 2 });
  part(".level").setAttribute("aria-valuetext", text);
  part("datalist").replaceChildren(new Option("", stops.indexOf(method.own)));
  const named = Object.entries(method.named ?? {}).sort(([, a], [, b]) => a - b);
  if (!named.some(([, count]) => count === method.own)) named.unshift(["own level", method.own]);
  const buttons = named.map(([name, count]) => make("button", { textContent: `${name}: ${format(count)}`, value: count }));
  if (part(".named").textContent !== buttons.map(({ textContent }) => textContent).join("")) part(".named").replaceChildren(...buttons);
  for (const button of part(".named").children) button.setAttribute("aria-pressed", Number(button.value) === level.count);
}

function showFrame() {
  tool().sample();
  const text = `frame ${frameName(state.frame)} of ${frameName(0)}–${frameName(N_FRAMES - 1)}`;
  element("frame").value = state.frame;
  element("frame").setAttribute("aria-valuetext", text);
  element("frame-text").textContent = text;
  for (const { view, method, level } of shownPanels()) {
    const shown = tool().onLevels ? `with ${counted(level.count, "segment")} of ${method.name}` : tool().name;
    view.setAttribute("aria-label", `Frame ${frameName(state.frame)}, ${shown}`);
  }
  tool().showControls?.();
  showAnswers();
  showValues();
  drawTimeline();
  drawStills();
  drawViews();
}

function show() {
  const name = (document.body.dataset.tool = element("tool").value);
  for (const part of document.querySelectorAll("[data-tools]")) part.hidden = !part.dataset.tools.split(" ").includes(name);
  state.panels[1].box.hidden = element("beside").value === "none" || !tool().onLevels;
  element("paint").disabled = name !== "compare";
  element("clear").disabled = false;
  tool().refresh?.();
  showFrame();
}

const loadFrame = (frame) => Promise.all([loadPicture(frame), tool().load?.(frame)]);

// Go to a frame at once, and show it again when all of it has arrived.
async function goTo(wanted) {
  const frame = (state.frame = clamp(wanted, 0, N_FRAMES - 1));
  showFrame();
  await loadFrame(frame);
  if (state.frame === frame) showFrame();
}

async function togglePlay() {
  const run = (playing = playing ? null : {});
  element("play").textContent = run ? "Pause" : "Play";
  while (run && playing === run) {
    const [from, next] = [state.frame, (state.frame + 1) % N_FRAMES];
    const due = new Promise((done) => setTimeout(done, 1000 / data.fps));
    showFrame();
    await Promise.all([loadFrame(next), due]);
    if (playing === run && state.frame === from) state.frame = next;
  }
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

// Do what the user asked of the tool.
function act(action, ...given) {
  complain("");
  tool()[action]?.(...given);
  show();
}

// A press is a click, unless the tool takes drags and the pointer moves.
function followPointer(panel) {
  const { view } = panel;
  let trail = null;
  const dragged = () => trail.some(([x, y]) => Math.hypot(x - trail[0][0], y - trail[0][1]) > DRAG_FROM * unitOf(panel));
  view.onpointerdown = (event) => {
    trail = event.isPrimary && (event.button === 0 || tool().drag) ? [pointOf(event)] : null;
    if (trail && tool().drag) view.setPointerCapture(event.pointerId);
  };
  view.onpointermove = (event) => {
    if (event.pointerType !== "touch") setCursor(pointOf(event));
    if (!trail || !tool().drag) return;
    trail.push(pointOf(event));
    state.trail = dragged() ? trail : null;
    drawViews();
  };
  view.onpointerup = (event) => {
    if (!trail) return;
    const drawn = state.trail;
    trail = state.trail = null;
    setCursor(pointOf(event));
    if (drawn) act("drag", drawn, event);
    else act("choose", panel, event);
    if (event.pointerType === "touch") setCursor(null); // A finger leaves no cursor behind.
  };
  view.onpointercancel = () => void (trail = state.trail = null);
  view.onpointerleave = view.onblur = () => setCursor(null);
  view.oncontextmenu = () => !tool().drag;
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
  else if (!(key in ARROWS)) act("choose", panel, event);
  else if (event.shiftKey) setCursor(state.cursor.map((at, k) => at + ARROWS[key][k] * Math.ceil(scale)));
  else setCursor(nextSuperpixel(state.cursor, ARROWS[key]));
  element("spoken").textContent = pointedNode() === NONE ? "No region" : `Region ${pointedNode()}`;
}

function pressAnywhere(event) {
  const key = event.key.toLowerCase();
  if (key === "escape") act("letGo");
  const typing = event.target.type === "number";
  if (typing || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || !tool().undo) return;
  event.preventDefault();
  element(key === "y" || event.shiftKey ? "redo" : "undo").click();
}

function addPanel(number) {
  const box = element("panel").content.firstElementChild.cloneNode(true);
  const part = (name) => box.querySelector(name);
  const view = Object.assign(part(".view"), { width: WIDTH, height: HEIGHT });
  const panel = { box, view, still: make("canvas", { width: WIDTH, height: HEIGHT }) };
  const change = (method, count) => (changeLevel(panel, method, count), show());
  view.style.setProperty("--shape", WIDTH / HEIGHT);
  part("datalist").id = `own-level-${number}`;
  part(".level").setAttribute("list", part("datalist").id);
  part(".method").append(...options(data.methods));
  part(".method").onchange = ({ target }) => change(data.methods[target.value], panel.wanted);
  part(".level").oninput = ({ target }) => change(panel.method, stopsOf(panel.method)[target.value]);
  part(".count").onchange = ({ target }) => change(panel.method, target.value ? Math.max(1, Math.round(target.value)) : panel.wanted);
  part(".named").onclick = ({ target }) => target.value && change(panel.method, Number(target.value));

  followPointer(panel);
  view.onfocus = () => void (!state.cursor && view.matches(":focus-visible") && setCursor([WIDTH / 2, HEIGHT / 2]));
  view.addEventListener("keydown", (event) => pressInPicture(panel, event));

  if (data.methods.length) changeLevel(panel, data.methods[0], data.methods[0].own);
  state.panels.push(panel);
  element("panels").append(box);
}

[0, 1].forEach(addPanel);
const fields = ["geodesic", "minimax"].map((name) => new Option(`${name} distance from A`, name));
element("paint").append(new Option("segments"), ...fields, new Option("none"), ...options(data.nodeValues));
element("edges").append(new Option("none"), ...options(data.edgeValues));
element("beside").append(new Option("none"), ...options(data.methods));
element("beside").onchange = ({ target }) => {
  if (target.value !== "none") changeLevel(state.panels[1], data.methods[target.value], state.panels[0].wanted);
  show();
};
state.panels[1].box.querySelector(".method").addEventListener("change", ({ target }) => (element("beside").value = target.value));
element("tool").append(...data.tools.map((name) => new Option(TOOLS[name].name, name)));
element("tool").value = data.firstTool;
element("tool").onchange = () => act("enter");
element("frame").max = N_FRAMES - 1;
element("frame").oninput = ({ target }) => goTo(Number(target.value));
element("timeline").onclick = ({ offsetX, target }) => goTo(Math.floor((offsetX * N_FRAMES) / target.clientWidth));
element("paint").onchange = element("edges").onchange = window.onresize = show;
element("play").onclick = togglePlay;
element("copy").onclick = copyCommand;
for (const action of ["undo", "redo", "clear"]) element(action).onclick = () => act(action);
document.addEventListener("keydown", pressAnywhere);
await loadPicture(0);
act("enter");
document.body.dataset.ready = "true";
