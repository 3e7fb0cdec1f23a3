// What the user has chosen, and what follows from it.

const clamp = (x, low, high) => Math.max(low, Math.min(high, x));

// Pictures are drawn with square pixels, this many along the longer side.
const scale = 900 / Math.max(data.width * data.aspect, data.height);
const WIDTH = Math.max(1, Math.round(data.width * data.aspect * scale));
const HEIGHT = Math.max(1, Math.round(data.height * scale));

const state = {
  frame: 0,
  nodeAt: null, // The node of each pixel of the picture.
  cursor: null, // The [x, y] of the mouse, or of the keyboard's cursor.
  trail: null, // The points of a drag that is under way.
  a: NONE,
  b: NONE,
  fromA: null, // The geodesic and the minimax search.
  paths: null, // From A to B, as lists of edges.
  areas: null, // Of A's segment and B's, by frame.
  panels: [], // Each shows one `level` of one `method`, and has the `segmentAt` each pixel.
};

// What choosing a place does, and what is shown, belong to a tool. A tool has:
//   name; choose(panel, event); clear(); sentences(), as [text, colour] pairs;
//   sample(), which fills `state.nodeAt` and each panel's `segmentAt` for this frame;
//   painter(), which returns the function that gives the RGBA of a panel's pixel.
// It may have: enter(), when it is taken up; refresh(), after any change but that of the frame;
//   load(frame), for what it must fetch; showControls(); decorate(context, panel, unit);
//   drawStrip(), which returns a caption; command(), as [caption, text]; letGo(); undo(); redo();
//   drag(points, event) and drawDraft(context, unit); and `onLevels`, if it shows the methods' levels.
const TOOLS = {};
const tool = () => TOOLS[element("tool").value];
const shownPanels = () => state.panels.filter(({ box }) => !box.hidden);
const complain = (text) => (element("problem").textContent = text);
const underCursor = (picture) => picture[state.cursor[1] * WIDTH + state.cursor[0]];
const pointedNode = () => (state.cursor ? underCursor(state.nodeAt) : NONE);

// Resample an image from the video's size to the picture's.
function asPicture(image) {
  const nearest = (shown, size) => Int32Array.from({ length: shown }, (_, i) => ((i + 0.5) * size) / shown);
  const [rows, columns] = [nearest(HEIGHT, data.height), nearest(WIDTH, data.width)];
  const picture = new Int32Array(WIDTH * HEIGHT);
  for (let y = 0, p = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) picture[p++] = image[rows[y] * data.width + columns[x]];
  }
  return picture;
}

function sampleLevels() {
  state.nodeAt = asPicture(decode(data.nodeRuns[state.frame]));
  for (const panel of shownPanels()) panel.segmentAt = asPicture(decode(segmentRuns(panel.level, state.frame)));
}

// The counts that a method's slider stops at. A tree has every count, so it gets a geometric ladder.
function stopsOf(method) {
  if (method.levels) return method.levels.map(({ count }) => count);
  const fewest = frameOf.length - method.heights.length;
  const ladder = Array.from({ length: 121 }, (_, i) => Math.round(fewest * (frameOf.length / fewest) ** (i / 120)));
  return [...new Set([...ladder, method.own])].sort((a, b) => a - b);
}

// Show the level nearest to a count. The panel keeps the count itself, for the next method.
function setLevel(panel, method, wanted) {
  const nearer = (a, b) => (Math.abs(Math.log(b.count / wanted)) < Math.abs(Math.log(a.count / wanted)) ? b : a);
  const level = method.levels?.reduce(nearer) ?? treeLevel(method, clamp(wanted, stopsOf(method)[0], frameOf.length));
  Object.assign(panel, { method, wanted, level });
}

