// The list of tasks, with its search and filters.

const ROW_REMS = 4.9;
const SPARE_ROWS = 15;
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
      "aria-posinset": place + 1,
      "aria-setsize": listed.tasks.length,
      click: () => select(place),
    },
    html("div", { class: "row-head" }, html("code", {}, task.id), task.standings.map(standing)),
    html("div", { class: "row-text", dir: "auto" }, task.request.slice(0, 200)),
  );
}

const rowHeight = () => ROW_REMS * parseFloat(getComputedStyle(document.documentElement).fontSize);

// Only the rows near the view exist, and the chosen one, which the list names as its active descendant.
function drawRows() {
  const first = Math.max(0, Math.floor(byId("list").scrollTop / rowHeight()) - SPARE_ROWS);
  const count = Math.ceil(innerHeight / rowHeight()) + 2 * SPARE_ROWS;
  const places = new Set([listed.place, ...Array.from({ length: count }, (_, offset) => first + offset)]);
  const rows = [...places]
    .filter((place) => listed.tasks[place])
    .sort((a, b) => a - b)
    .map((place) => {
      const row = byId(`row-${place}`) ?? taskRow(listed.tasks[place], place);
      Object.assign(row.style, { top: `${place * ROW_REMS}rem`, height: `${ROW_REMS}rem` });
      row.setAttribute("aria-selected", String(place === listed.place));
      return row;
    });
  byId("rows").replaceChildren(...rows);
}

function select(wanted) {
  const list = byId("list");
  listed.place = Math.min(Math.max(wanted, 0), listed.tasks.length - 1);
  const [task, top] = [listed.tasks[listed.place], listed.place * rowHeight()];
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowHeight() - list.clientHeight));
  list.setAttribute("aria-activedescendant", task ? `row-${listed.place}` : "");
  drawRows();
  if (task) chosen.model = modelToShow(task);
  showTask(task);
}

function applyFilters(wantedId) {
  listed.tasks = matchingTasks();
  const all = counted(TASKS.length, "task");
  byId("found").textContent =
    listed.tasks.length < TASKS.length ? `${listed.tasks.length.toLocaleString("en")} of ${all}` : all;
  byId("rows").replaceChildren();
  byId("rows").style.height = `${listed.tasks.length * ROW_REMS}rem`;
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
  list.addEventListener("scroll", drawRows);
  applyFilters();
}
