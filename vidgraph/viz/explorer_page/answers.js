// The words and the tables. Names come from users, so everything is set as text, never as HTML.

// A row is a name and its cells, or a note on the row above, as one text.
function fillTable(table, caption, headings, rows) {
  table.replaceChildren();
  if (!headings.length) return table;
  if (caption) table.createCaption().textContent = caption;
  table.insertRow().append(make("td"), ...headings.map((textContent) => make("th", { scope: "col", textContent })));
  for (const row of rows) {
    const cells = typeof row === "string"
      ? [make("td", { textContent: row, colSpan: headings.length + 1, className: "note" })]
      : row.map((textContent, i) => (i ? make("td", { textContent }) : make("th", { scope: "row", textContent })));
    table.insertRow().append(...cells);
  }
  return table;
}

function showValues() {
  if (!tool().onLevels) return;
  const comparing = tool() === TOOLS.compare;
  const chosen = comparing ? [["A", state.a], ["B", state.b]] : [];
  const columns = [...chosen, ["pointer", pointedNode()]].filter(([, node]) => node !== NONE);
  const row = (name, cell) => [name, ...columns.map(([, node]) => cell(node))];
  const fields = Object.entries((comparing && state.fromA) || {});
  fillTable(element("values"), "", columns.map(([name]) => name), [
    row("node", String),
    ...fields.map(([name, { distances }]) => row(`${name} distance`, (node) => format(distances[node]))),
    ...data.nodeValues.map(({ name, values }) => row(name, (node) => format(values[node]))),
  ]);
}

// A screen reader says a live region aloud whenever it is replaced, and a selection in it is lost.
function replaceIfChanged(id, children) {
  if (element(id).textContent !== children.map(({ textContent }) => textContent).join("")) element(id).replaceChildren(...children);
}

const paragraph = ([textContent, color]) => make("p", { textContent, className: "said", style: color ? `--mark: ${color}` : "" });

function showAnswers() {
  replaceIfChanged("answers", tool().sentences().map(paragraph));
  const [caption, command] = tool().command?.() ?? ["", ""];
  element("running").hidden = !command;
  element("command-text").textContent = caption;
  if (element("command").textContent !== command) element("copy").textContent = "Copy";
  replaceIfChanged("command", [new Text(command)]);
}

function copyCommand() {
  navigator.clipboard.writeText(element("command").textContent).then(
    () => (element("copy").textContent = "Copied"),
    () => complain("The browser refused to copy. Select the command, and copy it yourself."),
  );
}
