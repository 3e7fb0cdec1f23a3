// The tool that compares two superpixels, A and B: when they join, why, and by which paths.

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

// Where a panel's method decides about A and B: at the merge that joins them, or else on the border
// between their segments.
function meeting({ method, level }) {
  const { a, b } = state;
  if (method.levels) return { edges: level.segments[a] === level.segments[b] ? [] : border(level.segments, a, b) };
  const merge = joiningMerge(method, a, b);
  if (merge === NONE) return { merge, edges: [] };
  const before = treeLevel(method, frameOf.length - merge);
  return { merge, before, edges: border(before.segments, a, b) };
}

const chosenEnds = () => [["A", state.a], ["B", state.b]].filter(([, node]) => node !== NONE);

// The ends whose segments the strip follows. Two in one segment need one row.
function followed() {
  const { segments } = state.panels[0].level;
  return segments[state.a] === segments[state.b] ? chosenEnds().slice(0, 1) : chosenEnds();
}

// The area of a node's segment in each frame.
function areasOf(level, node) {
  return data.frameNumbers.map((_, frame) => {
    const { values, lengths } = segmentRuns(level, frame);
    return lengths.reduce((area, length, run) => area + (values[run] === level.segments[node] ? length : 0), 0);
  });
}

function drawAreas() {
  if (state.a === NONE) return "";
  const { method, level } = state.panels[0];
  const spans = followed().map(([name, node], row) => {
    const area = state.areas[row];
    const top = area.reduce((a, b) => Math.max(a, b), 1);
    drawBars(area.map((a) => a / top), cssColor(level.colorOf(level.segments[node])), row, state.areas.length);
    const span = frameSpan(area.findIndex(Boolean), area.findLastIndex(Boolean));
    return `${name}'s segment${row ? ", below," : ""} spans ${span}, and has ${format(area[state.frame])} here and ${format(top)} at most.`;
  });
  return `The area by frame, in pixels, in ${method.name}. ${spans.join(" ")}`;
}

// Return the function that gives the RGBA of a panel's pixel, or null to leave the frame bare.
function comparisonPainter() {
  const paint = element("paint").value;
  const field = state.fromA?.[paint] && { name: `${paint} distance from A`, values: state.fromA[paint].distances };
  const column = field || data.nodeValues[paint];
  if (column) {
    const [color, known] = [colorScale(column), new Map([[NONE, BARE]])];
    return (_, p) => known.get(state.nodeAt[p]) ?? known.set(state.nodeAt[p], [...color(state.nodeAt[p]), 225]).get(state.nodeAt[p]);
  }
  if (paint === "none") return null;
  return ({ level, segmentAt }, p) => {
    const chosen = state.a === NONE || segmentAt[p] === level.segments[state.a] || segmentAt[p] === level.segments[state.b];
    return chosen ? TINTS[level.colorOf(segmentAt[p]) ?? 0] : DIMMED;
  };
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
  for (const [name, node] of chosenEnds()) {
    drawBadge(context, placeOf(node), name, "white", 9 * unit, inFrame(node));
  }
}

function joinSentence({ method, level, meeting }) {
  const { a, b } = state;
  const together = ({ segments }) => segments[a] === segments[b];
  const both = level.segments[a] ? "in one segment" : "both background";
  const now = `${method.name}: A and B are ${together(level) ? both : "apart"} here.`;
  if (method.levels?.length === 1) return `${now} This result has one level, and no merges.`;
  if (method.levels) {
    const counts = method.levels.filter(together).map(({ count }) => format(count));
    const where = counts.length ? `at these counts: ${counts.join(", ")}` : "at none of them";
    return `${now} Its levels do not nest, so no one merge joins them. They are together ${where}.`;
  }
  if (meeting.merge === NONE) return `${now} No merge ever joins them.`;
  const joined = `${now} They join at ${counted(frameOf.length - meeting.merge - 1, "segment")}`;
  if (method.explained.length) {
    const [merges, row] = explanationOf(method, meeting.merge);
    return `${joined}. ${merges.sentences[merges.sentence[row]]}`;
  }
  return `${joined}, ${method.inRounds ? "in round" : "by a merge of height"} ${format(method.heights[meeting.merge])}.`;
}

function pathSentence(name, meaning, measure) {
  const frames = state.paths[name].flatMap(endsOf).map((node) => frameOf[node]).sort((s, t) => s - t);
  const distance = format(state.fromA[name].distances[state.b]);
  const course = `${counted(state.paths[name].length, "edge")} in ${frameSpan(frames[0], frames.at(-1))}`;
  return [`The ${name} path has ${course}. It is the route from A to B ${meaning}: ${distance}${measure}.`, MARKS[name]];
}

// Each is a sentence, and the colour of what it describes in the picture.
function comparisonSentences() {
  if (state.a === NONE) return [["Choose a superpixel, A, to follow its segment through the clip."]];
  if (state.b === NONE) return [["Choose another superpixel, B, in any frame, to follow its segment too, and to see what joins the two."]];
  return shownPanels().map((panel) => [joinSentence(panel), panel.meeting.edges.length && MARKS.meeting]);
}

function pathSentences() {
  if (state.b === NONE) return [];
  const again = ["A further choice moves B. Choose A or B again to let it go."];
  if (!state.paths) return [["No path links A and B: a scene cut or left-out pixels lie between them."], again];
  return [
    pathSentence("geodesic", "whose distances have the least sum", ""),
    pathSentence("minimax", "whose highest distance is lowest", ", at ×"),
    again,
  ];
}

function showCues() {
  if (!state.paths) return fillTable(element("cues"), "", [], []);
  const panels = shownPanels();
  const heading = ({ method }, i) => (panels.length > 1 ? `view ${i + 1} ` : "") + (method.levels ? "border" : "merge");
  const columns = [
    ...panels.map((panel, i) => [heading(panel, i), panel.meeting.edges]),
    ["A–B edge", endsAt[state.a].filter((end) => edges[end ^ 1] === state.b).map((end) => end >> 1)],
    ["× edge", [state.paths.pass]],
  ].filter(([, some]) => some.length);
  fillTable(
    element("cues"),
    "The graph's own cues, as means where the two sides meet, and the median of all edges",
    [...columns.map(([name]) => name), "median"],
    data.edgeValues.flatMap(({ name, values, median, meaning }) => [[name, ...columns.map(([, some]) => format(meanOver(some, values))), format(median[0])], meaning]),
  );
}

TOOLS.compare = {
  name: "Compare two regions",
  onLevels: true,
  choose: () => pointedNode() !== NONE && chooseEnd(pointedNode()),
  clear: () => setEnds(NONE, NONE),
  letGo: () => setEnds(NONE, NONE),
  refresh() {
    for (const panel of shownPanels()) panel.meeting = state.b === NONE ? null : meeting(panel);
    state.areas = followed().map(([, node]) => areasOf(state.panels[0].level, node));
    element("why").replaceChildren(...shownPanels().filter(({ meeting }) => meeting?.before).flatMap(whyParts));
    element("paths").replaceChildren(...pathSentences().map(paragraph));
    showCues();
  },
  sample: sampleLevels,
  painter: comparisonPainter,
  decorate: drawComparison,
  drawStrip: drawAreas,
  sentences: comparisonSentences,
};
