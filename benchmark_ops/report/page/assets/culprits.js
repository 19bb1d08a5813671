// Which change brought a regression, and where its time went.

const FLAME_ROW = 24; // pixels
const STRONGEST_TINT = 55; // percent; the text stays readable on it

function causeName(cause) {
  if (cause.kind !== "commit") return cause.before === cause.after ? cause.name : differenceText(cause);
  const hash = h("code", cause.after.slice(0, 12));
  return cause.link?.startsWith("https://") ? link(cause.link, hash) : hash;
}

const causeText = (cause) => [causeName(cause), cause.kind === "commit" && [` ${cause.subject}`, quiet(` · ${cause.author} · ${cause.name}`)]];

function searchFacts(search) {
  if (!search) return {};
  if (!search.doubt) return { Culprit: [causeText(search.suspects[0]), search.ratio && quiet(` · ${percentChange(search.ratio)} by itself`),
    search.rest && quiet(`, and other changes add ${percentChange(search.rest)}`)] };
  const more = search.count - search.suspects.length;
  const suspects = search.suspects.map((cause) => h("div", causeText(cause)));
  return { "No culprit": capitalized(search.doubt), Suspects: more ? [...suspects, quiet(`and ${wholeNumber(more)} more`)] : suspects };
}

// Each box is as wide as the longer of its two times, or as the boxes below it.
function flameTree(boxes) {
  const root = { children: [], before: 0, after: 0 }, path = [root];
  for (const box of boxes) {
    path.length = box.depth + 1;
    path.push({ ...box, children: [] });
    path[box.depth].children.push(path.at(-1));
  }
  const widen = (node) => (node.width = Math.max(node.before, node.after, node.children.reduce((sum, child) => sum + widen(child), 0)));
  widen(root);
  return root;
}

function flameGraph(boxes) {
  const root = flameTree(boxes), drawn = [];
  const largest = Math.max(...boxes.map((box) => Math.abs(box.after - box.before))) || 1;
  (function draw(node, left) {
    for (const child of node.children) {
      const moved = child.after - child.before, times = `${kernelTime(child.before)} → ${kernelTime(child.after)}`;
      const place = `left: ${(100 * left) / root.width}%; width: ${(100 * child.width) / root.width}%; top: ${child.depth * FLAME_ROW}px`;
      const tint = `--tone: var(--${moved > 0 ? "bad" : "accent"}); --strength: ${(STRONGEST_TINT * Math.abs(moved)) / largest}%`;
      drawn.push(h("span", { style: `${place}; ${tint}`, title: `${child.name}: ${times}` }, child.name));
      draw(child, left);
      left += child.width;
    }
  })(root, 0);
  const height = (Math.max(...boxes.map((box) => box.depth)) + 1) * FLAME_ROW;
  return h("div.card", h("h3", "Where the time went"),
    h("p.quiet.small", "Each function is above those that it calls, and as wide as its time. Red got slower and blue faster. Point at one for its times."),
    h("div.flame", { style: `height: ${height}px` }, drawn));
}
