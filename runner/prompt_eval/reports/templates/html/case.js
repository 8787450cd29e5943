// One case: its line in the list, and what opens below it.

const { sides: [BASE, HEAD], statuses, files, cases: rows } = JSON.parse(byId("data").textContent);
const LINE_CHARACTERS = 300;
const LONG_INPUT = 150;
const CHOICES = {
  baseline: `The judge's choice: ${BASE}`,
  candidate: `The judge's choice: ${HEAD}`,
  tie: "The judge's choice: a tie",
};

const passes = (sample) => sample.passed.every(Boolean);
const tally = (samples) => samples.length && [samples.filter(passes).length, samples.length];

function caseRow(item, isOpen) {
  const { finding } = item;
  const [before, after] = (finding?.tallies ?? [tally(item.baseline), tally(item.candidate)]).map((each) =>
    each ? each.join(" of ") : "–",
  );
  const reason = item.status === "corrected" ? item.marks[0] : finding?.reason;
  const why = reason
    ? [item.status === "fixed" && "Was: ", prose(reason)]
    : item.candidate[0].output.slice(0, LINE_CHARACTERS);
  const summary = element(
    "summary",
    { class: "row" },
    element("span", { class: `badge ${item.status}` }, statuses[item.status]),
    element("span", { class: "name" }, element("b", {}, item.id), " ", element("small", { class: "quiet" }, item.place)),
    element("span", { class: reason ? "why" : "why quiet" }, finding?.critical && element("b", {}, "Critical: "), why),
    element("span", { title: `${BASE}: samples that pass` }, before),
    element("span", { title: `${HEAD}: samples that pass` }, after),
  );
  if (isOpen) return element("details", { open: "" }, summary, caseBody(item));
  const row = element("details", {}, summary);
  row.addEventListener("toggle", () => row.append(caseBody(item)), { once: true });
  return row;
}

function caseBody(item) {
  // Its box scrolls, which a phone does not show.
  const { length } = item.input;
  const size = length > LONG_INPUT && element("small", { class: "quiet" }, `${number(length)} characters`);
  return element(
    "div",
    { class: "case" },
    item.marks.length > 0 && element("p", { class: "quiet" }, prose(item.marks.join(" · "))),
    element("div", {}, element("h3", {}, "Input ", size), textBox("input", folded(item.input)), item.files.map(fileOf)),
    sideBySide(item),
    item.preference &&
      element(
        "div",
        { class: "preference" },
        element("h3", {}, CHOICES[item.preference.winner]),
        item.preference.reasons.map((reason) => element("p", { class: "quiet" }, reason)),
      ),
  );
}

function fileOf([id, path]) {
  const url = files[id];
  if (!url) return element("p", { class: "quiet" }, `${path} is left out, to keep this page small.`);
  if (url.startsWith("data:image/")) return element("img", { src: url, alt: path, title: path });
  return element("p", {}, element("a", { href: url, download: "document.pdf" }, `Save ${path}`));
}

const textBox = (kind, content) => element("pre", { class: kind, tabindex: 0 }, content);

// Any sample of one side can be set against any of the other.
function sideBySide(item) {
  const box = element("div", { class: "sides" });
  const sides = [
    { name: BASE, samples: item.baseline, tag: "del", own: "removed" },
    { name: HEAD, samples: item.candidate, tag: "ins", own: "added" },
  ]
    .map((side, index) => ({ ...side, chosen: item.finding?.shown[index] ?? 0 }))
    .filter((side) => side.samples.length);

  function draw() {
    const outputs = sides.map((side) => side.samples[side.chosen].output);
    const runs = outputs.length === 2 ? differences(...outputs) : [{ same: outputs[0] }];
    box.replaceChildren(...sides.map((side) => sideOf(item, side, runs, choose)));
  }
  function choose(side, index) {
    side.chosen = index;
    draw();
    box.children[sides.indexOf(side)].querySelector("[aria-pressed=true]").focus();
  }
  draw();
  return box;
}

function sideOf(item, side, runs, choose) {
  const sample = side.samples[side.chosen];
  const buttons = side.samples.map((each, index) => {
    const attributes = {
      class: passes(each) ? "pass" : "fail",
      "aria-pressed": index === side.chosen,
      "aria-label": `${side.name} sample ${index + 1}, ${passes(each) ? "passes" : "fails"}`,
    };
    const button = element("button", attributes, `${passes(each) ? "✓" : "✗"} ${index + 1}`);
    button.onclick = () => choose(side, index);
    return button;
  });
  const output = runs.map((run) =>
    run[side.own] ? element(side.tag, {}, folded(run[side.own])) : folded(run.same ?? ""),
  );
  return element(
    "div",
    { class: "side" },
    element("div", { class: "samples" }, element("h3", {}, side.name), buttons),
    textBox("output", output),
    element(
      "div",
      { class: "scores" },
      element("h3", {}, `${side.name}: checks`),
      element("p", { class: "quiet" }, element("small", {}, sample.facts)),
      element("ul", { class: "checks" }, item.checks.map((_, check) => checkOf(item, sample, check))),
      sample.steps.map((step, index) => stepOf(step, index + 1, item.finding?.step)),
    ),
  );
}

function stepOf([model, request, reply], number, firstDifferent) {
  const isFirst = number === firstDifferent;
  return element(
    "details",
    isFirst ? { class: "step", open: "" } : { class: "step" },
    element("summary", {}, `Step ${number}: ${model}`, isFirst && element("b", {}, " (the first that differs)")),
    textBox("input", folded(request)),
    textBox("output", folded(reply)),
  );
}

function checkOf(item, sample, check) {
  const [tone, sign, said] = sample.passed[check] ? ["pass", "✓", "passes"] : ["fail", "✗", "fails"];
  const remarks = sample.remarks.filter(([about]) => about === check);
  return element(
    "li",
    { class: tone },
    element("span", { role: "img", "aria-label": said }, sign),
    element(
      "div",
      {},
      element("small", { class: "quiet" }, item.dimensions[check]),
      prose(item.checks[check]),
      remarks.map(([, reason]) => element("p", { class: "quiet" }, prose(reason))),
    ),
  );
}
