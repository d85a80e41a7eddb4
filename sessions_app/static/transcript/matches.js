// The words of the search that led here, in the message that it found.
const MOST_MARKS = 500;
const LETTER = /[a-z0-9]/i;
const HUMP = /^([a-z0-9][A-Z]|[A-Z][A-Z][a-z])/;

function patternOf(query) {
  const terms = [...query.replace(/[“”]/g, '"').matchAll(/(-?)(?:"([^"]*)"?|(\S+))/g)]
    .filter(([, excluded]) => !excluded)
    .map(([, , phrase, word]) => (phrase ?? word).match(/[\p{L}\p{M}\p{N}]+/gu)?.join("[^\\p{L}\\p{N}]{1,20}"))
    .filter(Boolean);
  return terms.length ? new RegExp(terms.sort((a, b) => b.length - a.length).join("|"), "giu") : null;
}

// Highlighted code is cut into many nodes, so the search runs over their joined text.
function textOf(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  let text = "";
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.closest("summary, header, .handles")) continue;
    nodes.push({ node: walker.currentNode, start: text.length });
    text += walker.currentNode.data;
  }
  const pointAt = (offset) => {
    const { node, start } = nodes.findLast((each) => each.start <= offset);
    return [node, offset - start];
  };
  return { text, pointAt };
}

// Marks the matches, and returns the range of the one that the search showed: the first that is a whole word.
export function markMatches(element, query) {
  const pattern = patternOf(query);
  if (!pattern) return null;
  const { text, pointAt } = textOf(element);
  // In a camelCase name, a capital starts a word.
  const joins = (at) => LETTER.test(text[at - 1] ?? "") && LETTER.test(text[at] ?? "") && !HUMP.test(text.slice(at - 1, at + 2));
  const found = [...text.matchAll(pattern)].map(({ index, 0: words }) => [index, index + words.length]);
  const whole = found.filter(([start, end]) => !joins(start) && !joins(end));
  const ranges = (whole.length ? whole : found).slice(0, MOST_MARKS).map(([start, end]) => {
    const range = new Range();
    range.setStart(...pointAt(start));
    range.setEnd(...pointAt(end));
    return range;
  });
  if (window.Highlight) CSS.highlights.set("search", new Highlight(...ranges));
  return ranges[0];
}
