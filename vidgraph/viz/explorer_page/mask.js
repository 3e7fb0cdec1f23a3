// The tool that makes masks from segments, on a page with no server. Each frame has its own mask.
//
// The work is a list of `edits`, each of which replaces one frame's mask. The first `done` of them
// hold, and the rest were undone. `saved` has the name of the file last saved for each frame. The
// browser keeps all this under the clip's key, so it outlasts a reload.

const MOST_UNDONE = 100; // Earlier edits of a frame are forgotten, since a browser stores little.
const NO_MASK = { values: [0], lengths: [data.width * data.height] };
const STORE = `vidgraph masks ${data.key}`;
let masks = { edits: [], done: 0, saved: {} };
let maskAt = null; // The object at each pixel of the picture.

const maskOf = (frame) => masks.edits.slice(0, masks.done).findLast((edit) => edit.frame === frame) ?? NO_MASK;
const objectsIn = (frame) => new Set(maskOf(frame).values.filter(Boolean));
const maskedFrames = () => [...new Set(masks.edits.map(({ frame }) => frame))].filter((frame) => objectsIn(frame).size).sort((a, b) => a - b);
const frameList = (frames) => `frame${frames.length > 1 ? "s" : ""} ${frames.map(frameName).join(", ")}`;

// A browser saves a second file of one name as "name (1)", and the command would then read the
// first. So the name ends in letters that stand for the content.
function fileName({ frame, values, lengths }) {
  const sum = checksum(new TextEncoder().encode(JSON.stringify([data.key, values, lengths])));
  const letters = [0, 1, 2, 3, 4].map((place) => "bcdfghjklmnpqrstvwxz"[Math.floor(sum / 20 ** place) % 20]);
  return `mask-${frameName(frame)}-${letters.join("")}.png`;
}

function recallMasks() {
  try {
    masks = JSON.parse(localStorage.getItem(STORE)) ?? masks;
  } catch {} // `keepMasks` says so, once there is something to lose.
}

function keepMasks() {
  try {
    localStorage.setItem(STORE, JSON.stringify(masks));
    window.onbeforeunload = null;
  } catch {
    complain("This browser will not keep the masks. Save each one before you leave the page.");
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

function replaceMask({ values, lengths }) {
  const edit = { frame: state.frame, values, lengths };
  const edits = [...masks.edits.slice(0, masks.done), { ...edit, name: fileName(edit) }];
  const old = edits.slice(0, -MOST_UNDONE);
  const lastOfItsFrame = (each) => each === old.findLast(({ frame }) => frame === each.frame);
  masks.edits = [...old.filter(lastOfItsFrame), ...edits.slice(-MOST_UNDONE)];
  masks.done = masks.edits.length;
  keepMasks();
}

// Add the segment under the cursor to the object, or take it out if it is in already.
function toggleSegment({ level, segmentAt }) {
  if (pointedNode() === NONE) return;
  if (!element("object").validity.valid) return complain(`An object's number is from 1 to ${data.largestId}.`);
  const object = element("object").valueAsNumber;
  const [segment, id] = [underCursor(segmentAt), underCursor(maskAt) === object ? 0 : object];
  const segments = decode(segmentRuns(level, state.frame));
  replaceMask(encode(decode(maskOf(state.frame)).map((before, p) => (segments[p] === segment ? id : before))));
}

// Undo or redo an edit, on its own frame, so that nothing changes out of sight.
function moveInHistory(by) {
  const { frame } = masks.edits[by < 0 ? masks.done - 1 : masks.done];
  masks.done += by;
  keepMasks();
  goTo(frame);
}

async function saveMask() {
  const mask = maskOf(state.frame);
  make("a", { download: mask.name, href: URL.createObjectURL(await indexedPng(decode(mask))) }).click();
  masks.saved[mask.frame] = mask.name;
  keepMasks();
  show();
}

function maskSentences() {
  const count = objectsIn(state.frame).size;
  const unsaved = maskedFrames().filter((frame) => masks.saved[frame] !== maskOf(frame).name);
  const here = count
    ? `The mask of frame ${frameName(state.frame)} has ${counted(count, "object")}.`
    : "Choose segments, at any level, to add them to the object in this frame. Choose one again to take it out.";
  return [[here], ...(unsaved.length ? [[`Not yet saved as drawn: ${frameList(unsaved)}.`, MARKS.minimax]] : [])];
}

function maskCommand() {
  const frames = maskedFrames().filter((frame) => masks.saved[frame]);
  if (!frames.length) return null;
  if (!data.command) {
    const files = frames.map((frame) => `${frame}: "${masks.saved[frame]}"`);
    return ["These frames came from no file. In Python, this follows the saved masks through them:", `vg.propagate(graph, {${files.join(", ")}})`];
  }
  const options = frames.map((frame) => `--mask ${frameName(frame)} ${masks.saved[frame]}`);
  return ["To follow the objects through the clip, run this in the folder that holds the saved masks:", [data.command, ...options].join(" ")];
}

TOOLS.mask = {
  name: "Make a mask",
  onLevels: true,
  choose: toggleSegment,
  clear: () => replaceMask(NO_MASK),
  undo: () => moveInHistory(-1),
  redo: () => moveInHistory(1),
  sample() {
    sampleLevels();
    maskAt = asPicture(decode(maskOf(state.frame)));
  },
  showControls() {
    element("save").disabled = element("clear").disabled = !objectsIn(state.frame).size;
    element("undo").disabled = !masks.done;
    element("redo").disabled = masks.done === masks.edits.length;
  },
  painter: () => (_, p) => TINTS[maskAt[p]],
  drawStrip() {
    const frames = maskedFrames();
    drawBars(data.frameNumbers.map((_, frame) => Number(frames.includes(frame))), cssColor(1));
    return frames.length ? `There are masks on ${frameList(frames)}.` : "";
  },
  sentences: maskSentences,
  command: maskCommand,
};

element("object").max = data.largestId;
element("save").onclick = saveMask;
window.onstorage = () => (recallMasks(), show()); // Another tab has the same clip.
recallMasks();
if (maskedFrames().length) data.firstTool = "mask";
