// Draws a plan in rows. The page does this, as thousands of drawings made ahead would take seconds and megabytes.

const BOX = { height: 36, gap: 14, rowGap: 40, lane: 16, margin: 12, letters: 36 };
const MOST_NODES = 60;
const MOST_EDGES = 200;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${getComputedStyle(document.body).fontFamily}`;

// Each node is below its sources, except where a cycle has to be broken.
function levelsOf(count, edges) {
  const levels = new Map();
  const sources = (node) => edges.filter((edge) => edge.to === node).map((edge) => edge.from);
  const targets = (node) => edges.filter((edge) => edge.from === node).map((edge) => edge.to);
  const waiting = new Set(Array(count).keys());
  while (waiting.size) {
    const node =
      [...waiting].find((each) => sources(each).every((source) => levels.has(source))) ?? [...waiting][0];
    const placed = [...sources(node), ...targets(node)].filter((other) => levels.has(other));
    levels.set(node, 1 + Math.max(-1, ...placed.map((other) => levels.get(other))));
    waiting.delete(node);
  }
  return levels;
}

// Gives each box its x and y, and each edge a `path` of boxes: its ends, and a lane in each row between them.
function arrange(boxes, edges) {
  const levels = levelsOf(boxes.length, edges);
  const rows = [];
  const place = (box, level) => {
    Object.assign(box, { level, x: 0, y: level * (BOX.height + BOX.rowGap), above: [], below: [] });
    (rows[level] ??= []).push(box);
    return box;
  };
  // In the order of the names, so that two equal graphs look alike however their nodes are listed.
  const byName = [...boxes.keys()].sort((a, b) => boxes[a].tool.localeCompare(boxes[b].tool));
  for (const node of byName) place(boxes[node], levels.get(node));
  edges.sort(
    (a, b) => byName.indexOf(a.from) - byName.indexOf(b.from) || byName.indexOf(a.to) - byName.indexOf(b.to),
  );
  for (const edge of edges) {
    const [top, bottom] = [boxes[edge.from], boxes[edge.to]].sort((a, b) => a.level - b.level);
    edge.path = [top];
    for (let level = top.level + 1; level < bottom.level; level++)
      edge.path.push(place({ width: BOX.lane }, level));
    edge.path.push(bottom);
    edge.path.slice(1).forEach((box, step) => {
      box.above.push(edge.path[step]);
      edge.path[step].below.push(box);
    });
  }
  const span = (row) => row.reduce((sum, box) => sum + box.width + BOX.gap, -BOX.gap);
  const width = Math.max(...rows.map(span));
  for (const side of ["above", "below", "above"]) {
    const pull = (box) =>
      box[side].length ? box[side].reduce((sum, b) => sum + b.x, 0) / box[side].length : box.x;
    for (const row of side === "above" ? rows : [...rows].reverse()) {
      let left = (width - span(row)) / 2;
      for (const box of row.sort((a, b) => pull(a) - pull(b))) {
        box.x = left + box.width / 2;
        left += box.width + BOX.gap;
      }
    }
  }
  return { width, height: rows.length * (BOX.height + BOX.rowGap) - BOX.rowGap };
}

// Where an edge meets a box, so that no two edges share a point.
function port(box, side, edge, edges) {
  const end = (each) => each.path.at(side === "below" ? 0 : -1);
  const next = (each) => each.path.at(side === "below" ? 1 : -2).x;
  const sharing = edges.filter((each) => end(each) === box).sort((a, b) => next(a) - next(b));
  return box.x + box.width * ((sharing.indexOf(edge) + 1) / (sharing.length + 1) - 0.5);
}

function edgeShape(edge, edges, boxes) {
  const [top, bottom] = [edge.path[0], edge.path.at(-1)];
  const points = [
    [port(top, "below", edge, edges), top.y + BOX.height],
    ...edge.path.slice(1, -1).flatMap((lane) => [
      [lane.x, lane.y],
      [lane.x, lane.y + BOX.height],
    ]),
    [port(bottom, "above", edge, edges), bottom.y],
  ];
  const downwards = boxes[edge.from] === top;
  if (!downwards) points.reverse();
  const [tipX, tipY] = points.at(-1);
  const base = (points.at(-1)[1] -= downwards ? 7 : -7);
  const curves = points.slice(1).map(([x, y], step) => {
    const [fromX, fromY] = points[step];
    return `C${fromX} ${(fromY + y) / 2} ${x} ${(fromY + y) / 2} ${x} ${y}`;
  });
  const [lastX, lastY] = points.at(-2);
  return svg(
    "g",
    { class: `edge ${edge.mark ? `marked ${edge.mark}` : ""}` },
    svg("path", { class: "route", d: `M${points[0]}${curves.join("")}` }),
    svg("path", { class: "head", d: `M${tipX} ${tipY}L${tipX - 4} ${base}h8z` }),
    edge.mark && svg("text", { class: "word", x: (lastX + tipX) / 2, y: (lastY + base) / 2 + 3 }, edge.mark),
  );
}

function boxShape({ x, y, width, label, tool, mark }) {
  return svg(
    "g",
    { class: `node ${mark ? `marked ${mark}` : ""}` },
    svg("title", {}, tool),
    svg("rect", { x: x - width / 2, y, width, height: BOX.height, rx: 7 }),
    svg("text", { x, y: y + (mark ? 16 : 22) }, label),
    mark && svg("text", { class: "word", x, y: y + 29 }, mark),
  );
}

// `nodes` are {tool, mark}, and `edges` are {from, to, mark}.
function drawGraph(nodes, allEdges, title) {
  const boxes = nodes.slice(0, MOST_NODES).map((node) => {
    const letters = [...node.tool];
    const label =
      letters.length > BOX.letters
        ? `${letters.slice(0, 17).join("")}…${letters.slice(-18).join("")}`
        : node.tool;
    return { ...node, label, width: Math.max(64, ruler.measureText(label).width + 20) };
  });
  const edges = allEdges
    .filter(({ from, to }) => from !== to && boxes[from] && boxes[to])
    .slice(0, MOST_EDGES)
    .map((edge) => ({ ...edge }));
  const size = arrange(boxes, edges);
  const [width, height] = [size.width, size.height].map((side) => Math.ceil(side + 2 * BOX.margin));
  const picture = svg(
    "svg",
    {
      class: "diagram",
      role: "img",
      "aria-label": title,
      width,
      height,
      viewBox: `${-BOX.margin} ${-BOX.margin} ${width} ${height}`,
    },
    edges.map((edge) => edgeShape(edge, edges, boxes)),
    boxes.map(boxShape),
  );
  // Below this, the names could not be read: the picture scrolls instead.
  picture.style.minWidth = `${0.7 * width}px`;
  const partial = boxes.length < nodes.length || edges.length < allEdges.length;
  const shown = `Drawn: ${boxes.length} of ${counted(nodes.length, "node")}, ${edges.length} of ${counted(allEdges.length, "edge")}`;
  return [picture, partial && html("p", { class: "hint" }, shown)];
}
