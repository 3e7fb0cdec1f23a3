// The tools of a served page. They send the user's steps to Python, and show what it answers.

const NOTHING = { values: [0], lengths: [data.width * data.height], colors: {} };
let sending = Promise.resolve(); // Steps go one at a time, in the order in which they were made.

async function call(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, post).catch(() => {
    throw new Error(`The server does not answer. Your work so far is in ${data.workFile}; run the same command to carry on.`);
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(`${reply.error[0].toUpperCase()}${reply.error.slice(1)}.`);
  return reply;
}

// A place is [frame's number in the source, y, x] in the video. A point is [x, y] in the picture.
const placeAt = ([x, y]) => [
  data.frameNumbers[state.frame],
  clamp(Math.floor((y * data.height) / HEIGHT), 0, data.height - 1),
  clamp(Math.floor((x * data.width) / WIDTH), 0, data.width - 1),
];
const pointAt = ([, y, x]) => [((x + 0.5) * WIDTH) / data.width, ((y + 0.5) * HEIGHT) / data.height];
const cursorPlace = () => placeAt(state.cursor.map((at) => at + 0.5));
const placeIsHere = ([number]) => number === data.frameNumbers[state.frame];

// What the three tools share: the exchange with the server, and showing its answer.
class ServedTool {
  status = { version: -1, steps: [], outputs: [] }; // The server's account of the work.
  answer = { version: -1, count: 0, doubt: null }; // For the whole clip, and for which work.
  frames = new Map(); // Each frame's runs. Those of earlier work show until new ones arrive.
  unsent = []; // Steps and other requests that the server has not yet taken.
  solving = null;
  held = null; // The first of two places: a box's corner, or a segment to merge.

  constructor(key, name) {
    Object.assign(this, { key, name });
  }

  // Make a request after those before it, and then bring the answer up to date.
  send(action, body) {
    this.unsent.push(body);
    sending = sending.then(async () => {
      try {
        const { preview, ...status } = await call(`${this.key}/${action}`, body);
        this.status = status;
        if (preview) this.frames.set(data.frameNumbers.indexOf(body.places[0][0]), { ...preview, version: -1 });
        this.tookStatus();
      } catch ({ message }) {
        complain(message);
      }
      this.unsent.shift();
      this.solving ??= this.solve();
      show();
    });
  }

  // Steps that are made during one answer share the next.
  async solve() {
    await null; // So that `solving` is set before it is cleared.
    while (this.answer.version !== this.status.version) {
      const { version } = this.status;
      try {
        const answer = await call(`${this.key}/answer`);
        if (version === this.status.version) await this.fetchFrame(state.frame);
        this.answer = { ...answer, version };
      } catch ({ message }) {
        this.answer = { version, count: 0, doubt: null, failed: true };
        this.frames.clear();
        complain(message);
      }
    }
    this.solving = null;
    show();
  }

  async fetchFrame(frame) {
    const { version } = this.status;
    if (this.frames.get(frame)?.version === version) return;
    const runs = await call(`${this.key}/answer/${frame}`);
    if (version === this.status.version) this.frames.set(frame, { ...runs, version });
  }

  async load(frame) {
    await this.solving;
    const wanted = playing || frame === state.frame; // The slider passes many frames on its way.
    if (wanted && !this.answer.failed) await this.fetchFrame(frame).catch(({ message }) => complain(message));
  }

  tookStatus() {}
  enter() {
    this.held = null;
    this.send("status");
    sending.then(() => goTo(state.frame));
  }
  letGo() { this.held = null; }
  clear() { this.send("add", { kind: "clear" }); }
  undo() {
    const [number] = this.status.steps.at(-1)?.places?.at(-1) ?? [];
    this.send("undo", {});
    if (number !== undefined) goTo(data.frameNumbers.indexOf(number)); // So that the change is seen.
  }
  redo() { this.send("redo", {}); }
  write() { this.send("write", {}); }
  get busy() { return Boolean(this.unsent.length || this.solving); }
  get runs() { return this.frames.get(state.frame) ?? NOTHING; }

  sample() {
    state.panels[0].segmentAt = asPicture(decode(this.runs));
    state.nodeAt = this.key === "segments" ? state.panels[0].segmentAt : asPicture(decode(data.nodeRuns[state.frame]));
  }

  painter() {
    const { colors } = this.runs;
    return ({ segmentAt }, p) => TINTS[colors[segmentAt[p]] ?? 0];
  }

  showControls() {
    element("stage").setAttribute("aria-busy", this.busy);
    element("undo").disabled = !this.status.canUndo;
    element("redo").disabled = !this.status.canRedo;
    element("clear").disabled = !this.status.steps.length;
    element("write").disabled = !this.answer.count;
  }

  // `summary` says what the answer holds.
  progress(summary) {
    const files = this.status.outputs.join(" and ");
    const kept = this.status.written ? `The result is written to ${files}.` : `The result is not yet written to ${files}.`;
    if (!this.status.steps.length && !this.answer.count && !this.busy) return [];
    return [[this.busy ? "Working on the whole clip…" : summary], [`Each step is saved in ${data.workFile}. ${kept}`]];
  }
}

// Clicks, strokes and boxes that stand for objects, or for classes.
class MarkingTool extends ServedTool {
  id = 1;

  constructor(key, name, noun, advice) {
    super(key, name);
    Object.assign(this, { noun, advice, hasBackground: key === "objects" });
  }

  get boxing() { return this.hasBackground && element("gesture").value === "box"; }
  get marks() { return [...this.status.steps, ...this.unsent.filter((step) => step?.places)]; }

  mark(kind, places, event) {
    const id = this.hasBackground && (event.button === 2 || event.altKey) ? 0 : this.id;
    this.held = null;
    if (kind === "box" && !id) complain("A box goes round an object. Mark the background with clicks and strokes.");
    else this.send("add", { kind, id, places });
  }

  choose(_, event) {
    if (!this.boxing || event.button === 2) this.mark("click", [cursorPlace()], event);
    else if (this.held && placeIsHere(this.held)) this.mark("box", [this.held, cursorPlace()], event);
    else this.held = cursorPlace();
  }

  drag(points, event) {
    const places = points.map(placeAt).filter((place, i, all) => !i || String(place) !== String(all[i - 1]));
    if (this.boxing && event.button !== 2) this.mark("box", [places[0], places.at(-1)], event);
    else this.mark(places.length > 1 ? "stroke" : "click", places, event);
  }

  // A button for each id in use, and one for the next.
  refresh() {
    const used = new Set([1, this.id, ...this.marks.map(({ id }) => id)]);
    const next = Array.from({ length: data.largestId }, (_, i) => i + 1).find((id) => !used.has(id));
    if (this.hasBackground) used.add(0);
    const choices = [...used].sort((a, b) => a - b).map((id) => [id, id ? `${this.noun} ${id}` : "Background"]);
    if (next) choices.push([next, `New ${this.noun.toLowerCase()}`]);
    const focused = element("ids").contains(document.activeElement);
    replaceIfChanged("ids", choices.map(([id, textContent]) => make("button", { textContent, value: id, style: `--mark: ${cssColor(id)}` })));
    for (const button of element("ids").children) {
      button.setAttribute("aria-pressed", Number(button.value) === this.id);
      button.onclick = () => ((this.id = Number(button.value)), show());
      if (focused && !element("ids").contains(document.activeElement) && Number(button.value) === this.id) button.focus();
    }
  }

  // The frames without a mark, from the least sure on.
  get doubtful() {
    const { doubt } = this.answer;
    const marked = new Set(this.marks.map(({ places }) => places[0][0]));
    const frames = [...(doubt?.keys() ?? [])].filter((frame) => !marked.has(data.frameNumbers[frame]));
    return frames.sort((a, b) => doubt[b] - doubt[a]);
  }

  showControls() {
    super.showControls();
    element("least-sure").disabled = !this.doubtful.length;
  }

  drawMark(context, kind, points, id, unit) {
    const [[left, top], [right, bottom]] = [points[0], points.at(-1)];
    const course = kind === "box" ? [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]] : points;
    if (kind === "click") return drawBadge(context, points[0], id || "–", cssColor(id), 8 * unit, true);
    const width = kind === "box" ? 2 * unit : Math.max(2 * unit, data.strokeWidth * scale);
    drawLine(context, course, "black", width + 2 * unit);
    drawLine(context, course, cssColor(id), width);
  }

  decorate(context, _, unit) {
    for (const { kind, places, id } of this.marks) if (placeIsHere(places[0])) this.drawMark(context, kind, places.map(pointAt), id, unit);
    if (this.held && placeIsHere(this.held)) drawBadge(context, pointAt(this.held), "+", cssColor(this.id), 7 * unit, true);
  }

  drawDraft(context, unit) {
    if (state.trail) this.drawMark(context, this.boxing ? "box" : "stroke", state.trail, this.id, unit);
  }

  drawStrip() {
    const { doubt } = this.answer;
    if (!doubt) return "";
    const [low, high] = [Math.min, Math.max].map((extreme) => doubt.reduce((a, b) => extreme(a, b)));
    const marked = new Set(this.marks.map(({ places }) => places[0][0]));
    drawBars(doubt.map((pixels) => (pixels - low) / (high - low || 1)), MARKS.minimax);
    drawBars(data.frameNumbers.map((number) => Number(marked.has(number))), MARKS.geodesic, 4, 5);
    const least = this.doubtful.length ? ` Of the others, frame ${frameName(this.doubtful[0])} is the least sure.` : "";
    return `The higher a bar, the less sure its frame. Blue frames have your marks.${least}`;
  }

  sentences() {
    const count = `${format(this.answer.count)} ${this.answer.count === 1 ? this.noun.toLowerCase() : this.key}`;
    const advice = this.boxing ? "Drag a box close round the object, or choose two opposite corners." : this.advice;
    return [[advice], ...this.progress(`The whole clip has ${count}, from ${counted(this.status.steps.length, "mark")}.`)];
  }

  command() {
    const replayable = this.hasBackground && data.command && this.answer.count;
    return replayable ? ["This makes the same masks from the saved steps:", data.command] : null;
  }
}

// Merging and splitting the segments of a result.
class EditingTool extends ServedTool {
  choose() {
    const place = cursorPlace();
    if (element("edit").value === "split") this.send("add", { kind: "split", places: [place] });
    else if (!this.held) return void (this.held = place);
    else if (!placeIsHere(this.held) || this.heldSegment !== underCursor(state.nodeAt)) this.send("add", { kind: "merge", places: [this.held, place] });
    this.held = null;
  }

  get heldSegment() { return decode(this.runs)[this.held[1] * data.width + this.held[2]]; }

  startFrom(base, count) {
    this.held = null;
    this.send("add", { kind: "level", method: base.name, count: base.canCut ? count : base.own });
  }

  tookStatus() {
    const level = this.status.steps.find(({ kind }) => kind === "level");
    const base = data.bases.find(({ name }) => name === level?.method) ?? data.bases[0];
    element("base").value = data.bases.indexOf(base);
    Object.assign(element("base-count"), { value: level?.count ?? base.own, disabled: !base.canCut });
  }

  decorate(context, _, unit) {
    if (!this.held) return;
    const segment = placeIsHere(this.held) ? this.heldSegment : NONE;
    drawBorders(context, (u, v) => u === segment || v === segment, MARKS.meeting, 3 * unit);
    drawBadge(context, pointAt(this.held), "A", "white", 9 * unit, placeIsHere(this.held));
  }

  sentences() {
    const merging = this.held ? "Choose the segment to merge into A, in any frame." : "Choose two segments, in any frames, to merge them.";
    const advice = element("edit").value === "split" ? "Choose a segment to split it in two, through the whole clip." : merging;
    const edits = this.status.steps.filter(({ kind }) => kind !== "level").length;
    const afresh = edits ? " Another level starts afresh; Undo brings the edits back." : "";
    return [[advice], ...this.progress(`The whole clip has ${counted(this.answer.count, "segment")}, after ${counted(edits, "edit")}.${afresh}`)];
  }
}

TOOLS.objects = new MarkingTool("objects", "Mark objects", "Object", "Click an object, or draw a stroke on it. Then mark what is wrong, in any frame. The right button marks the background.");
TOOLS.classes = new MarkingTool("classes", "Mark classes", "Class", "Draw a stroke on each class, such as sky, road and people. Every pixel gets one of them.");
TOOLS.segments = new EditingTool("segments", "Merge or split");

element("base").append(...data.bases.map(({ name }, i) => new Option(name, i)));
element("base").onchange = element("base-count").onchange = () => {
  if (element("base-count").reportValidity()) act("startFrom", data.bases[element("base").value], element("base-count").valueAsNumber);
};
element("gesture").onchange = element("edit").onchange = () => act("letGo");
element("write").onclick = () => act("write");
element("least-sure").onclick = () => goTo(tool().doubtful[0]);
window.onbeforeunload = (event) => void (data.tools.some((name) => TOOLS[name].unsent?.some(Boolean)) && event.preventDefault());
