// The words and the tables. Names come from users, so everything is set as text, never as HTML.

function fillTable(id, caption, headings, rows) {
  const table = element(id);
  table.replaceChildren();
  if (!headings.length) return;
  if (caption) table.createCaption().textContent = caption;
  table.insertRow().append(make("td"), ...headings.map((textContent) => make("th", { scope: "col", textContent })));
  for (const [name, ...cells] of rows) {
    const row = table.insertRow();
    row.append(make("th", { scope: "row", textContent: name }), ...cells.map((textContent) => make("td", { textContent })));
  }
}

function showValues() {
  const chosen = masking() ? [] : [["A", state.a], ["B", state.b]];
  const columns = [...chosen, ["pointer", pointedNode()]].filter(([, node]) => node !== NONE);
  const row = (name, cell) => [name, ...columns.map(([, node]) => cell(node))];
  const fields = Object.entries((!masking() && state.fromA) || {});
  fillTable("values", "", columns.map(([name]) => name), [
    row("node", String),
    ...fields.map(([name, { distances }]) => row(`${name} distance`, (node) => format(distances[node]))),
    ...data.nodeValues.map(({ name, values }) => row(name, (node) => format(values[node]))),
  ]);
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
  const height = format(method.heights[meeting.merge]);
  const how = method.inRounds ? `in round ${height}` : `by a merge of cost ${height}`;
  return `${now} They join at ${counted(frameOf.length - meeting.merge - 1, "segment")}, ${how}.`;
}

function pathSentence(name, measure) {
  const frames = state.paths[name].flatMap(endsOf).map((node) => frameOf[node]).sort((s, t) => s - t);
  const distance = format(state.fromA[name].distances[state.b]);
  return `The ${name} path has ${counted(state.paths[name].length, "edge")} in ${frameSpan(frames[0], frames.at(-1))}, ${measure} ${distance}.`;
}

// Each is a sentence, and the colour of what it describes in the picture.
function comparisonSentences() {
  if (state.a === NONE) return [["Choose two superpixels, A and B, to see when each method joins them, and why."]];
  if (state.b === NONE) return [[`A is node ${state.a}. Choose B, in any frame, to see what joins them.`]];
  const joins = shownPanels().map((panel) => [joinSentence(panel), panel.meeting.edges.length && MARKS.meeting]);
  if (!state.paths) return [...joins, ["No path links A and B: a scene cut or left-out pixels lie between them."]];
  return [
    ...joins,
    [pathSentence("geodesic", "with a total distance of"), MARKS.geodesic],
    [pathSentence("minimax", "and its highest (×) has a distance of"), MARKS.minimax],
  ];
}

function showCues() {
  if (masking() || !state.paths) return fillTable("cues", "", [], []);
  const panels = shownPanels();
  const heading = ({ method }, i) => (panels.length > 1 ? `view ${i + 1} ` : "") + (method.levels ? "border" : "merge");
  const columns = [
    ...panels.map((panel, i) => [heading(panel, i), panel.meeting.edges]),
    ["A–B edge", endsAt[state.a].filter((end) => edges[end ^ 1] === state.b).map((end) => end >> 1)],
    ["× edge", [state.paths.pass]],
  ].filter(([, some]) => some.length);
  fillTable(
    "cues",
    "Mean cues where the two sides meet, and the median of all edges",
    [...columns.map(([name]) => name), "median"],
    data.edgeValues.map(({ name, values, median }) => [name, ...columns.map(([, some]) => format(meanOver(some, values))), format(median[0])]),
  );
}

function showAnswers() {
  const sentences = masking() ? maskSentences() : comparisonSentences();
  const shown = sentences.map(([textContent, color]) => make("p", { textContent, style: color ? `--mark: ${color}` : "" }));
  // A screen reader says this aloud whenever it is replaced.
  if (element("answers").textContent !== sentences.map(([text]) => text).join("")) element("answers").replaceChildren(...shown);
  showCues();
}
