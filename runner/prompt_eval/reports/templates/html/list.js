// The list of cases: filters, search, pages and keys. Only one page of rows is ever in the document.

const PAGE = 50;
const OPTION_CHARACTERS = 100;
// What each filter reads from a case. A case with a finding belongs to the dimensions of that finding.
const FACETS = {
  suite: (item) => [item.suite],
  category: (item) => [item.category],
  dimension: (item) => (item.finding ?? item).dimensions,
  broke: (item) => (item.finding?.broke ? [item.finding.broke] : []),
};
const FILTERS = ["status", "search", ...Object.keys(FACETS)];

const [form, list] = [byId("filters"), byId("list")];
const cases = inOrderOfNeed(rows.map(unpack));
let matching = [];
let page = 0;

// The rows that html_cases.py writes.
function unpack([suite, id, category, status, marks, input, checks, dimensions, before, after, preference, finding, files = []]) {
  const sample = ([output, passed, remarks, facts, steps = []]) => ({ output, passed, remarks, facts, steps });
  const [baseline, candidate] = [before.map(sample), after.map(sample)];
  return { suite, id, category, status, marks, input, checks, dimensions, baseline, candidate, preference, finding, files };
}

function inOrderOfNeed(items) {
  const order = Object.keys(statuses);
  const rank = (item) => 2 * order.indexOf(item.status) + (item.finding?.critical ? 0 : 1);
  return items.sort((one, other) => rank(one) - rank(other));
}

function searchable(item) {
  const said = (sample) => [sample.output, sample.remarks.map(([, reason]) => reason)];
  const samples = [...item.baseline, ...item.candidate];
  const texts = [item.id, item.category, item.marks, item.input, samples.map(said), item.preference?.reasons];
  return [...new Set(texts.flat(3))].join("\n").toLowerCase();
}

function addFilters() {
  for (const [name, read] of Object.entries(FACETS)) {
    const offered = name === "dimension" ? (item) => item.dimensions : read;
    const values = [...new Set(cases.flatMap(offered))].sort();
    const select = form.elements[name];
    select.append(element("option", { value: "" }, "All"));
    for (const value of values) {
      select.append(element("option", { value }, value.replaceAll("`", "").slice(0, OPTION_CHARACTERS)));
    }
    select.parentElement.hidden = values.length < (name === "broke" ? 1 : 2);
  }
  const present = new Set(cases.map((item) => item.status));
  for (const [value, name] of [["", "All"], ...Object.entries(statuses)]) {
    const radio = element("input", { type: "radio", name: "status", value });
    radio.defaultChecked = !value;
    if (!value || present.has(value)) byId("statuses").append(element("label", {}, radio, name, element("small", {})));
  }
  form.hidden = false;
}

function filter() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let found = cases;
  for (const [name, read] of Object.entries(FACETS)) {
    const { value } = form.elements[name];
    if (value) found = found.filter((item) => read(item).includes(value));
  }
  for (const word of words) found = found.filter((item) => (item.text ??= searchable(item)).includes(word));
  for (const radio of form.elements.status) {
    const chosen = radio.value ? found.filter((item) => item.status === radio.value) : found;
    radio.parentElement.lastChild.textContent = number(chosen.length);
    if (radio.checked) matching = chosen;
  }
}

function showPage(wanted, open = []) {
  page = wanted;
  const shown = matching.slice(page * PAGE, (page + 1) * PAGE);
  // A suite or a category is worth naming only if there are several.
  const varying = ["suite", "category"].filter((name) => !form.elements[name].parentElement.hidden);
  const placed = (item) => ({ ...item, place: varying.map((name) => item[name]).join(" · ") });
  list.replaceChildren(...shown.map((item) => caseRow(placed(item), open.includes(item))));
  const [first, last] = [page * PAGE + 1, page * PAGE + shown.length];
  byId("shown").textContent = shown.length
    ? `${number(first)}–${number(last)} of ${number(matching.length)}`
    : "No case matches.";
  byId("previous").hidden = byId("next").hidden = matching.length <= PAGE;
  byId("previous").disabled = page === 0;
  byId("next").disabled = last === matching.length;
}

function focusCase(position) {
  if (position < 0 || position >= matching.length) return null;
  if (Math.floor(position / PAGE) !== page) {
    showPage(Math.floor(position / PAGE));
    remember();
  }
  const row = list.children[position % PAGE];
  row.firstChild.focus();
  return row;
}

// Only filters that can be seen are set, and only to a value that they offer.
function setFilters(wanted) {
  form.reset();
  for (const [name, value] of wanted) {
    const field = FILTERS.includes(name) && form.elements[name];
    const isOffered = name === "search" || [...(field || [])].some((each) => each.value === value);
    if (isOffered && !field.parentElement?.hidden) field.value = value;
  }
  filter();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const row = [...list.children].findIndex((each) => each.firstChild === event.target);
  if (event.key === "/" && !event.target.matches("[type=search], select")) form.elements.search.focus();
  else if (step && row >= 0) focusCase(page * PAGE + row + step);
  else if (["ArrowDown", "Enter"].includes(event.key) && event.target.type === "search") focusCase(0);
  else return;
  event.preventDefault();
}

addFilters();
form.onsubmit = (event) => event.preventDefault();
byId("previous").onclick = () => focusCase((page - 1) * PAGE);
byId("next").onclick = () => focusCase((page + 1) * PAGE);
document.addEventListener("keydown", onKey);
