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
  if (!tool().onLevels) return;
  const comparing = tool() === TOOLS.compare;
  const chosen = comparing ? [["A", state.a], ["B", state.b]] : [];
  const columns = [...chosen, ["pointer", pointedNode()]].filter(([, node]) => node !== NONE);
  const row = (name, cell) => [name, ...columns.map(([, node]) => cell(node))];
  const fields = Object.entries((comparing && state.fromA) || {});
  fillTable("values", "", columns.map(([name]) => name), [
    row("node", String),
    ...fields.map(([name, { distances }]) => row(`${name} distance`, (node) => format(distances[node]))),
    ...data.nodeValues.map(({ name, values }) => row(name, (node) => format(values[node]))),
  ]);
}

// A screen reader says a live region aloud whenever it is replaced, and a selection in it is lost.
function replaceIfChanged(id, children) {
  if (element(id).textContent !== children.map(({ textContent }) => textContent).join("")) element(id).replaceChildren(...children);
}

function showAnswers() {
  replaceIfChanged("answers", tool().sentences().map(([textContent, color]) => make("p", { textContent, style: color ? `--mark: ${color}` : "" })));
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
