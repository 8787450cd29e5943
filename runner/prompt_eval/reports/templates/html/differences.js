// Finds the words in which two texts differ, by Myers's algorithm.

// A number is one word. Scripts that put no spaces between words are compared by character.
const WORDS = /\d{1,30}(?:[.,]\d{1,30}){1,9}|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}_]{1,100}|\s{1,100}|[^]/gu;
const LINES = /[^\n]*\n|[^\n]+/g;
// Past either of these, whole lines are compared, and then only the two ends.
const MOST_EDITS = 1500;
const MOST_STEPS = 5_000_000;

// Gives runs of { same } and of { removed, added }, which together spell both texts.
function differences(before, after) {
  const split = (pattern) => [before.match(pattern) ?? [], after.match(pattern) ?? []];
  const words = split(WORDS);
  let [old, now] = words;
  let kept = commonRuns(old, now);
  if (!kept) kept = commonRuns(...([old, now] = split(LINES)));
  if (!kept?.length) kept = commonEnds(...([old, now] = words));

  const runs = [];
  let [x, y] = [0, 0];
  for (const [startX, startY, length] of kept) {
    const same = old.slice(startX, startX + length).join("");
    const isAmidChanges = (startX > x || startY > y) && startX + length < old.length;
    // A space between two changed words is easier to read as part of one change.
    if (same === " " && isAmidChanges) continue;
    runs.push({ removed: old.slice(x, startX).join(""), added: now.slice(y, startY).join("") }, { same });
    [x, y] = [startX + length, startY + length];
  }
  return [...runs, { removed: old.slice(x).join(""), added: now.slice(y).join("") }];
}

// The shared runs as [start in old, start in now, length], or null if finding them takes too long.
function commonRuns(old, now) {
  // For each diagonal x - y, the path that gets furthest with this many edits.
  const furthest = new Map([[1, { x: 0, runs: null }]]);
  let steps = 0;
  for (let edits = 0; edits <= MOST_EDITS && steps <= MOST_STEPS; edits++) {
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      const [left, above] = [furthest.get(diagonal - 1), furthest.get(diagonal + 1)];
      const adds = diagonal === -edits || (diagonal !== edits && left.x < above.x);
      const start = adds ? above.x : left.x + 1;
      let [x, runs] = [start, (adds ? above : left).runs];
      while (x < old.length && old[x] === now[x - diagonal]) x++;
      steps += x - start;
      if (x > start) runs = { run: [start, start - diagonal, x - start], earlier: runs };
      if (x >= old.length && x - diagonal >= now.length) return inOrder(runs);
      furthest.set(diagonal, { x, runs });
    }
  }
  return null;
}

function inOrder(last) {
  const runs = [];
  for (let link = last; link; link = link.earlier) runs.push(link.run);
  return runs.reverse();
}

function commonEnds(old, now) {
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return [
    [0, 0, head],
    [old.length - tail, now.length - tail, tail],
  ];
}
