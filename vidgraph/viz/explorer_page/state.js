// What the user has chosen, and what follows from it.

// Pictures are drawn with square pixels, this many along the longer side.
const scale = 900 / Math.max(data.width * data.aspect, data.height);
const WIDTH = Math.max(1, Math.round(data.width * data.aspect * scale));
const HEIGHT = Math.max(1, Math.round(data.height * scale));

const state = {
  frame: 0,
  nodeAt: null, // The node of each pixel of the picture.
  cursor: null, // The [x, y] of the mouse, or of the keyboard's cursor.
  a: NONE,
  b: NONE,
  fromA: null, // The geodesic and the minimax search.
  paths: null, // From A to B, as lists of edges.
  areas: null, // Of A's segment, by frame.
  strokes: [], // The mask. Each gives one `segment` of a `level` to an `object`, or to 0.
  objectAt: null, // The mask's object at each pixel of the picture.
  panels: [], // Each shows one `level` of one `method`, and has the `segmentAt` each pixel.
};
const shownPanels = () => state.panels.filter(({ box }) => !box.hidden);
const masking = () => element("tool").value === "mask";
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

function samplePictures() {
  state.nodeAt = asPicture(decode(data.nodeRuns[state.frame]));
  state.objectAt = masking() ? asPicture(maskImage()) : null;
  for (const panel of shownPanels()) panel.segmentAt = asPicture(decode(segmentRuns(panel.level, state.frame)));
}

// The counts that a method's slider stops at. A tree has every count, so it gets a geometric ladder.
function stopsOf(method) {
  if (method.levels) return method.levels.map(({ count }) => count);
  const fewest = frameOf.length - method.heights.length;
  const ladder = Array.from({ length: 121 }, (_, i) => Math.round(fewest * (frameOf.length / fewest) ** (i / 120)));
  return [...new Set([...ladder, method.own])].sort((a, b) => a - b);
}

// A method starts at its own level, and each panel remembers where the user left it.
function setLevel(panel, method, count = panel.counts.get(method) ?? method.own) {
  panel.counts.set(method, count);
  panel.method = method;
  panel.level = method.levels?.find((level) => level.count === count) ?? treeLevel(method, count);
}

function setEnds(a, b) {
  if (a !== state.a) state.fromA = a === NONE ? null : { geodesic: search(a, sum), minimax: search(a, Math.max) };
  Object.assign(state, { a, b, paths: null });
  if (b === NONE || state.fromA.geodesic.distances[b] === Infinity) return;
  // Many paths share the lowest highest edge. The shortest of them is the one worth drawing.
  const highest = state.fromA.minimax.distances[b];
  const minimax = trace(search(a, sum, highest), b);
  state.paths = { geodesic: trace(state.fromA.geodesic, b), minimax, pass: minimax.find((e) => lengths[e] === highest) };
}

// The first choice is A, and each later one is B. Choosing either again lets it go.
function chooseEnd(node) {
  if (node === state.a) setEnds(state.b, NONE);
  else if (state.a === NONE) setEnds(node, NONE);
  else setEnds(state.a, node === state.b ? NONE : node);
}

// The area of A's segment in each frame.
function areasOfA(level) {
  return pictures.map((_, frame) => {
    const { values, lengths } = segmentRuns(level, frame);
    return lengths.reduce((area, length, run) => area + (values[run] === level.segments[state.a] ? length : 0), 0);
  });
}

// Where a panel's method decides about A and B: at the merge that joins them, or else on the border
// between their segments.
function meeting({ method, level }) {
  const { a, b } = state;
  if (method.levels) return { edges: level.segments[a] === level.segments[b] ? [] : border(level.segments, a, b) };
  const merge = joiningMerge(method, a, b);
  return { merge, edges: merge === NONE ? [] : border(treeLevel(method, frameOf.length - merge).segments, a, b) };
}
