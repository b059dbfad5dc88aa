// The gold plan beside a model's. The marks come with the page, from the scorer.

const NO_MARKS = [[], [], []];

function markedGraph([, calls, links], [nodeMarks, edgeMarks]) {
  const marks = new Map(nodeMarks);
  const nodes = calls.map(([tool], index) => ({ tool, mark: marks.get(index) }));
  // A declared link may name a tool that the plan never calls.
  const uncalled = new Map();
  const nodeAt = (end) => {
    if (typeof end === "number") return end;
    if (!uncalled.has(end)) uncalled.set(end, nodes.push({ tool: end, mark: "uncalled" }) - 1);
    return uncalled.get(end);
  };
  const markOf = (from, to) => edgeMarks.find(([a, b]) => a === from && b === to)?.[2];
  return {
    nodes,
    edges: links.map(([from, to]) => ({ from: nodeAt(from), to: nodeAt(to), mark: markOf(from, to) })),
  };
}

function graphInWords(title, { nodes, edges }) {
  const said = (text, mark) => (mark ? `${text} (${mark})` : text);
  const calls = nodes.map((node) => said(node.tool, node.mark));
  const links = edges.map(({ from, to, mark }) => said(`${nodes[from].tool} to ${nodes[to].tool}`, mark));
  return `${title}. Calls: ${calls.join(", ")}. Edges: ${links.join(", ") || "none"}.`;
}

function planSide(title, plan, marks = NO_MARKS) {
  const side = (...parts) => html("div", { class: "side" }, html("h4", {}, title), parts);
  const blank = (text) => html("p", { class: "none" }, text);
  if (!plan) return side(html("div", { class: "canvas" }, blank("No plan could be read.")));
  const [steps, calls] = plan;
  const graph = markedGraph(plan, marks);
  const differs = (node) => (place) => marks[2].some(([a, b]) => a === node && b === place);
  const producer = (value) => {
    const source = calls[/^<node-(\d+)>/.exec(value)?.[1]];
    return source && html("span", { class: "none" }, ` ← ${source[0]}`);
  };
  const call = ([tool, pairs], node) =>
    html(
      "li",
      {},
      html("small", {}, `${node} `),
      html("b", {}, html("bdi", {}, tool), " "),
      graph.nodes[node].mark && chip(graph.nodes[node].mark, graph.nodes[node].mark),
      argumentList(pairs, differs(node), producer),
    );
  return side(
    html(
      "div",
      { class: "canvas" },
      graph.nodes.length
        ? drawGraph(graph.nodes, graph.edges, graphInWords(title, graph))
        : blank("No tools."),
    ),
    html("ol", { class: "calls" }, calls.map(call)),
    steps.length > 0 &&
      folded(
        "Steps in prose",
        html(
          "ul",
          { class: "steps" },
          steps.map((step) => html("li", {}, step)),
        ),
      ),
  );
}

function planSides(detail, trial, model) {
  const [onGold, onPlan] = trial.marks ?? [];
  return html(
    "div",
    { class: "sides" },
    planSide("Gold", detail.plan, onGold),
    planSide(model, trial.plan, onPlan),
  );
}
