// The list of tasks, with its search and filters. Rows are made as the list is scrolled.

const ROWS_AT_ONCE = 60;
const FILTERS = ["search", "model", "show", "group"];
const SUBSETS = new Map(Object.entries(INDEX.subsets).map(([name, rows]) => [name, new Map(rows)]));
const STANDINGS = new Map([
  ["unsolved", ["Not solved", ({ solved, judged }) => solved < judged]],
  ["solved", ["Solved", ({ solved, judged }) => solved > 0 && solved === judged]],
]);
const listed = { tasks: [], place: -1 };

function fillShowFilter() {
  const tags = [
    ...new Set(TASKS.flatMap((task) => task.standings.flatMap((standing) => standing.tags))),
  ].sort();
  const isOutcome = (tag) => tag.startsWith("outcome=");
  const option = (value, text) => html("option", { value }, text);
  const group = (label, values) =>
    values.length > 0 &&
    html(
      "optgroup",
      { label },
      values.map((value) => option(value, value.replace(/^outcome=/, ""))),
    );
  filled(byId("show"), {}, [
    option("", "All tasks"),
    [...STANDINGS].map(([value, [text]]) => option(value, text)),
    group("Outcome", tags.filter(isOutcome)),
    group(
      "Kind of error",
      tags.filter((tag) => !isOutcome(tag)),
    ),
    group("Flips and confusions", [...SUBSETS.keys()]),
  ]);
}

// Whether one model's standing on a task is what the Show filter asks for.
function holds(standing) {
  const show = byId("show").value;
  return STANDINGS.has(show) ? STANDINGS.get(show)[1](standing) : standing.tags.includes(show);
}

// The model to open a task with: the filtered one, or one that the task is listed for.
function modelToShow(task) {
  if (byId("model").value) return Number(byId("model").value);
  const show = byId("show").value;
  const isReason = SUBSETS.has(show)
    ? (model) => SUBSETS.get(show).get(task.row) === model
    : (model) => holds(task.standings[model]);
  return [chosen.model, ...task.standings.keys()].find(isReason) ?? chosen.model;
}

function matchingTasks() {
  const [search, model, show, group] = FILTERS.map((id) => byId(id).value);
  const terms = (search.toLowerCase().match(/"[^"]+"|[^\s"]+/g) ?? []).map((term) =>
    term.replaceAll('"', ""),
  );
  const isShown = (task) =>
    SUBSETS.get(show)?.has(task.row) ?? (model ? [task.standings[model]] : task.standings).some(holds);
  return TASKS.filter(
    (task) =>
      (!show || isShown(task)) &&
      (!group || task.groups.includes(group)) &&
      terms.every((term) => task.searchable.includes(term)),
  );
}

function taskRow(task, place) {
  const standing = (each, model) =>
    html(
      "span",
      { class: "standing", title: INDEX.models[model] },
      INDEX.models.length > 1 && marker(model),
      standingSign(each),
    );
  return html(
    "div",
    {
      role: "option",
      id: `row-${place}`,
      "aria-selected": "false",
      "aria-posinset": place + 1,
      "aria-setsize": listed.tasks.length,
      click: () => select(place),
    },
    html("div", { class: "row-head" }, html("code", {}, task.id), task.standings.map(standing)),
    html("div", { class: "row-text", dir: "auto" }, task.request.slice(0, 200)),
  );
}

function makeRows(count) {
  const list = byId("list");
  const made = list.childElementCount;
  filled(
    list,
    {},
    listed.tasks.slice(made, count).map((task, offset) => taskRow(task, made + offset)),
  );
}

function select(wanted) {
  const list = byId("list");
  byId(`row-${listed.place}`)?.setAttribute("aria-selected", "false");
  listed.place = Math.min(Math.max(wanted, 0), listed.tasks.length - 1);
  makeRows(listed.place + ROWS_AT_ONCE);
  const row = byId(`row-${listed.place}`);
  list.setAttribute("aria-activedescendant", row?.id ?? "");
  if (row) {
    row.setAttribute("aria-selected", "true");
    chosen.model = modelToShow(listed.tasks[listed.place]);
    // Not scrollIntoView, which would move the page as well.
    list.scrollTop = Math.min(
      row.offsetTop,
      Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight),
    );
  }
  showTask(listed.tasks[listed.place]);
}

function applyFilters(wantedId) {
  listed.tasks = matchingTasks();
  const all = counted(TASKS.length, "task");
  byId("found").textContent =
    listed.tasks.length < TASKS.length ? `${listed.tasks.length.toLocaleString("en")} of ${all}` : all;
  byId("list").replaceChildren();
  select(listed.tasks.findIndex((task) => task.id === wantedId));
}

function setFilters(values, wantedId) {
  for (const id of FILTERS) byId(id).value = values[id] ?? "";
  applyFilters(wantedId);
}

function onListKey(event) {
  const step = {
    ArrowDown: 1,
    j: 1,
    ArrowUp: -1,
    k: -1,
    PageDown: 10,
    PageUp: -10,
    Home: -Infinity,
    End: Infinity,
  }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(step || event.key === "Enter")) return;
  event.preventDefault();
  if (step) select(listed.place + step);
  else byId("detail").focus();
}

function startTaskBrowser() {
  fillShowFilter();
  const list = byId("list");
  for (const id of FILTERS) byId(id).addEventListener("input", () => applyFilters());
  byId("search").addEventListener(
    "keydown",
    (event) => ["Enter", "ArrowDown"].includes(event.key) && (event.preventDefault(), list.focus()),
  );
  byId("clear").addEventListener("click", () => setFilters({}));
  byId("detail").addEventListener("keydown", (event) => event.key === "Escape" && list.focus());
  list.addEventListener("keydown", onListKey);
  list.addEventListener("scroll", () => {
    if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight)
      makeRows(list.childElementCount + ROWS_AT_ONCE);
  });
  applyFilters();
}
