// The address holds the filters, the page and the open cases, so that a link, a reload and Back all work.

const byName = new Map();
const hasSuites = !form.elements.suite.parentElement.hidden;
for (const item of cases) {
  item.name = hasSuites ? `${item.suite}/${item.id}` : item.id;
  while (byName.has(item.name)) item.name += "~"; // a rewritten case is listed twice
  byName.set(item.name, item);
}

function address() {
  const filters = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  const open = [...list.children].flatMap((row, index) => (row.open ? [["case", matching[page * PAGE + index].name]] : []));
  return String(new URLSearchParams([...filters, ...(page && !open.length ? [["page", page + 1]] : []), ...open]));
}

// A word that is typed is one step back, and not one for each letter.
function remember(isTyping = false) {
  const now = address();
  if (now === history.state?.address) return;
  const write = isTyping && history.state?.isTyping ? "replaceState" : "pushState";
  history[write]({ address: now, isTyping }, "", `#${now}`);
}

function show(wanted) {
  const open = wanted.getAll("case").flatMap((name) => byName.get(name) ?? []);
  setFilters(wanted);
  if (open.length && !matching.includes(open[0])) setFilters([]);
  const asked = open.length ? Math.floor(matching.indexOf(open[0]) / PAGE) : parseInt(wanted.get("page")) - 1;
  showPage(asked > 0 && asked * PAGE < matching.length ? asked : 0, open);
  if (wanted.has("case") && !open.length) byId("shown").prepend("This report has no such case. ");
}

function scrollToCases() {
  const row = list.querySelector(":scope > [open]");
  (row?.firstChild ?? byId("cases-title")).focus({ preventScroll: true });
  (row ?? byId("cases")).scrollIntoView();
}

// The browser itself scrolls back to where an address was left, but not to what a new one names.
function showAddress() {
  const isNew = !history.state;
  show(new URLSearchParams(location.hash.slice(1)));
  history.replaceState({ address: address() }, "");
  if (isNew && location.hash) scrollToCases();
}

// A button in the summary names filters, or a case to open.
function follow({ open, ...filters }) {
  const item = cases.find((each) => each.suite === filters.suite && each.id === open);
  show(new URLSearchParams(item ? { case: item.name } : filters));
  remember();
  scrollToCases();
}

function onFilter(isTyping) {
  filter();
  showPage(0);
  remember(isTyping);
}

showAddress();
window.onpopstate = showAddress;
form.oninput = (event) => onFilter(event.target.name === "search");
list.addEventListener("toggle", () => remember(), { capture: true });
byId("clear").onclick = () => {
  form.reset();
  onFilter(false);
};
byId("to-cases").onclick = (event) => {
  event.preventDefault(); // its own address would clear the filters
  scrollToCases();
};
for (const button of document.querySelectorAll("button[data-suite]")) button.onclick = () => follow(button.dataset);
