// Builds elements. Text from users and models only ever becomes a text node or an attribute's value.

// Characters that cannot be seen, or that reverse the text after them.
const UNSEEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]/g;
const FOLD_FROM = 4000;
const FOLD_MARGIN = 600;
const UNFOLD_STEP = 100_000;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");

function visible(text) {
  const code = (character) => character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(UNSEEN, (character) => `‹U+${code(character)}›`);
}

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child) made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

// Backticks mark code, as in every other report.
function prose(text) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));
}

// A long text keeps its two ends. Laying out megabytes at once would freeze the page.
function folded(text) {
  if (text.length < FOLD_FROM) return text;
  const [head, rest] = cut(text, FOLD_MARGIN);
  let [hidden, tail] = cut(rest, rest.length - FOLD_MARGIN);
  const label = () => `Show more (${number(hidden.length)} characters hidden)`;
  const button = element("button", {}, label());
  button.onclick = () => {
    const [shown, left] = cut(hidden, UNFOLD_STEP);
    hidden = left;
    button.before(visible(shown));
    button.textContent = label();
    if (hidden) return;
    button.closest("pre").focus();
    button.remove();
  };
  return [head, button, tail];
}

// Never between the halves of a surrogate pair.
function cut(text, at) {
  const place = text.codePointAt(at - 1) > 0xffff ? at + 1 : at;
  return [text.slice(0, place), text.slice(place)];
}
