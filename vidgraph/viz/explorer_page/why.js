// What decided the merge that joins A and B. The numbers and the sentence are `explain_merge`'s.

const SIDE_COLORS = [[255, 214, 10], [64, 156, 255]]; // Of A's side, and of B's.
const EFFECTS_SHOWN = 4;
const FACTOR_NOTES = {
  chance: "That they are different things",
  size: "Grows with the smaller side, so that small pieces merge first",
  extent: "Grows with how far their union sprawls",
};
const percent = (chance) => `${format(Math.round(1000 * chance) / 10)}%`;

// The merges are explained level by level. Return a merge's level, and its row there.
function explanationOf({ explained }, merge) {
  for (const merges of explained) {
    if (merge < merges.cost.length) return [merges, merge];
    merge -= merges.cost.length;
  }
}

// A small picture of the two sides, in the frame where they touch most. Pressing it goes there.
function sidesButton(panel) {
  const { before, edges: between } = panel.meeting;
  const touching = data.frameNumbers.map(() => 0);
  for (const e of between) {
    const [t, u] = endsOf(e).map((node) => frameOf[node]);
    touching[t] += t === u ? data.contact[e] : 1e-6; // Only a border within a frame can be seen.
  }
  const frame = touching.indexOf(Math.max(...touching));
  const canvas = make("canvas", { width: WIDTH, height: HEIGHT });
  loadPicture(frame).then(() => {
    const context = canvas.getContext("2d");
    const segmentAt = asPicture(decode(segmentRuns(before, frame)));
    const tints = new Map([state.a, state.b].map((node, i) => [before.segments[node], [...SIDE_COLORS[i], 170]]));
    if (pictures[frame]) context.drawImage(pictures[frame], 0, 0, WIDTH, HEIGHT);
    drawSegments(context, { view: canvas, segmentAt: segmentAt.map((id) => (tints.has(id) ? id : 0)) }, (_, p) => tints.get(segmentAt[p]) ?? DIMMED);
  });
  const sides = chosenEnds().map(([name, node], i) => {
    const area = areasOf(before, node);
    const text = `${name}'s side: ${counted(area.reduce(sum), "pixel")} in ${frameSpan(area.findIndex(Boolean), area.findLastIndex(Boolean))}.`;
    return paragraph([text, `rgb(${SIDE_COLORS[i]})`]);
  });
  const words = make("span");
  words.append(...sides, make("u", { textContent: `Show them in frame ${frameName(frame)}` }));
  const button = make("button", { className: "sides" });
  button.append(canvas, words);
  button.onclick = () => (changeLevel(panel, panel.method, before.count), show(), goTo(frame));
  return button;
}

function costTable(merges, row) {
  const note = (name) => `${FACTOR_NOTES[name]}${name === "chance" && merges.floor ? `, plus ${merges.floor}` : ""}.`;
  const rows = merges.factors.flatMap(({ name, values }, k) => [[`${k ? "× " : ""}${name}`, format(values[row]), format(merges.typical[k])], note(name)]);
  const total = ["= cost", format(merges.cost[row]), format(merges.typical.reduce((a, b) => a * b))];
  return fillTable(make("table", { className: "cost" }), "The cheapest pairs merge first.", ["this merge", "typical"], [...rows, total]);
}

function effectsTable(merges, row) {
  const effects = merges.effects.map(({ name, values }) => [name, values[row]]).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = effects.slice(0, EFFECTS_SHOWN).filter(([, odds]) => odds).map(([name, odds]) => [name, odds > 0 ? "different" : "alike", `${odds > 0 ? "+" : ""}${odds.toFixed(1)}`]);
  const alone = merges.factors.length === 1 ? " From the supervoxels to the things, it is the whole cost." : "";
  const caption = `The learned chance that they differ is ${percent(merges.chance[row])}, against ${percent(merges.usual[row])} for average neighbours.${alone} These moved it most:`;
  return fillTable(make("table", { className: "effects" }), caption, ["says", "log odds"], rows);
}

function whyParts(panel) {
  const heading = shownPanels().length > 1 ? [make("h2", { textContent: panel.method.name })] : [];
  if (!panel.method.explained.length) return [...heading, sidesButton(panel)];
  const [merges, row] = explanationOf(panel.method, panel.meeting.merge);
  return [...heading, sidesButton(panel), ...(merges.factors.length > 1 ? [costTable(merges, row)] : []), effectsTable(merges, row)];
}
