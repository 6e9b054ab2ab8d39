"use strict";
// Only the cells in view are in the document, and every name is set as text.
const SIZE = 24, LEFT = 240, TOP = 190;
const SIGNS = { all: "R", some: "r", other: "o", sees: "·", none: "" };
const byId = (id) => document.getElementById(id);
const { principals, objects, cells } = JSON.parse(byId("data").textContent);
const form = byId("filters"), grid = byId("grid"), pane = byId("window");
let rows = [], columns = [], current = null;

for (const p of principals) {
  p.cells = new Uint32Array(objects.length);
  for (let i = 0, at = 0; i < p.runs.length; at += p.runs[i + 1], i += 2) p.cells.fill(p.runs[i], at, at + p.runs[i + 1]);
}
for (const holder of [...cells, ...principals]) holder.codes = (holder.findings ?? []).map((f) => f.code);
for (const cell of cells) cell.reads = (cell.ways ?? []).some((way) => way.columns.length > 0);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function offer(select, values) {
  for (const value of [...new Set(values)].sort()) select.append(new Option(value, value));
}

function kindOf(cell, object) {
  const ways = cell.ways ?? [];
  const unfiltered = new Set(ways.filter((way) => !way.row_filter).flatMap((way) => way.columns));
  if (cell.reads) return unfiltered.size === object.columns ? "all" : "some";
  if (ways.some((way) => way.permissions.join() !== "DESCRIBE")) return "other";
  return ways.length ? "sees" : "none";
}

// filter keeps the principals and objects that have a cell which fits, and the filters in the address.
function filter() {
  const asked = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", "#" + asked);
  const [role, table] = ["role", "table"].map((name) => (asked.get(name) ?? "").trim().toLowerCase());
  const tag = asked.get("tag"), finding = asked.get("finding");
  const fitsBut = cells.map((c, n) => n > 0 && (!tag || c.tags?.includes(tag)) && (!asked.has("reads") || c.reads));
  const fits = cells.map((c, n) => fitsBut[n] && (!finding || c.codes.includes(finding)));
  const named = objects.flatMap((o, i) => (o.name.toLowerCase().includes(table) ? [i] : []));
  const used = new Uint8Array(objects.length);
  rows = principals.filter((p) => {
    if (!p.id.toLowerCase().includes(role)) return false;
    const test = p.codes.includes(finding) ? fitsBut : fits;
    let any = false;
    for (const i of named) if (test[p.cells[i]]) any = used[i] = true;
    return any;
  });
  columns = named.filter((i) => used[i] || [...asked.keys()].every((name) => name === "table"));
  byId("shown").value = rows.length ? `Principals: ${rows.length}. Objects: ${columns.length}.` : "Nothing fits.";
  Object.assign(byId("extent").style, { width: LEFT + (columns.length + 1) * SIZE + "px", height: TOP + (rows.length + 1) * SIZE + "px" });
  current = null;
  draw();
}

function draw() {
  const width = Math.min(grid.clientWidth, LEFT + columns.length * SIZE), height = Math.min(grid.clientHeight, TOP + rows.length * SIZE);
  Object.assign(pane.style, { width: width + "px", height: height + "px" });
  const firstRow = Math.ceil(grid.scrollTop / SIZE), firstColumn = Math.ceil(grid.scrollLeft / SIZE);
  const shown = document.createDocumentFragment();
  const put = (text, className, title, left, top, w, h) => {
    const box = shown.appendChild(element("div", text, className));
    box.title = title;
    box.style.cssText = `left:${left}px;top:${top}px;width:${w}px;height:${h}px`;
    return box;
  };
  const mark = (is) => (is ? " current" : "");
  for (let c = firstColumn, x = LEFT; c < columns.length && x < width; c++, x += SIZE) {
    const object = objects[columns[c]];
    put(object.label, "object" + mark(current?.c === c), object.name, x, 0, SIZE, TOP);
  }
  for (let r = firstRow, y = TOP; r < rows.length && y < height; r++, y += SIZE) {
    put(rows[r].name, "principal" + mark(current?.r === r), rows[r].id, 0, y, LEFT, SIZE);
    for (let c = firstColumn, x = LEFT; c < columns.length && x < width; c++, x += SIZE) {
      const cell = cells[rows[r].cells[columns[c]]], kind = kindOf(cell, objects[columns[c]]);
      const classes = `cell ${kind}${cell.findings ? " flagged" : ""}${mark(current?.r === r && current.c === c)}`;
      Object.assign(put(SIGNS[kind], classes, "", x, y, SIZE, SIZE).dataset, { r, c });
    }
  }
  pane.replaceChildren(shown);
}

function choose(r, c) {
  if (!rows[r] || columns[c] === undefined) return;
  current = { r, c };
  const p = rows[r], object = objects[columns[c]], cell = cells[p.cells[columns[c]]];
  const facts = (...pairs) => {
    const list = element("dl", "");
    for (const [term, ...texts] of pairs) if (texts[0]) list.append(element("dt", term), ...texts.map((text) => element("dd", text)));
    return list;
  };
  const ways = (cell.ways ?? []).map((way) => facts(
    ["Permissions", way.permissions.join(", ")],
    ["May grant", way.grantable?.join(", ")],
    ["Columns", way.columns.length && (way.columns.length === object.columns ? "all: " : "") + way.columns.join(", ")],
    ["Rows", way.row_filter],
    ["Tags", Object.entries(way.tag_values ?? way.tags).map(([key, values]) => `${key}=${values}`).join("; ")],
    ["Because", ...way.because],
  ));
  const findings = [...(cell.findings ?? []), ...(p.findings ?? [])].map((f) => facts([f.code, f.message]));
  byId("detail").replaceChildren(element("h2", object.name), element("p", p.id), ...(ways.length ? ways : [element("p", "No access.")]), ...findings);
  const inView = (at, from, room) => Math.max(Math.min(from, at * SIZE), (at + 1 - Math.floor(room / SIZE)) * SIZE);
  grid.scrollTo(inView(c, grid.scrollLeft, grid.clientWidth - LEFT), inView(r, grid.scrollTop, grid.clientHeight - TOP));
  draw();
}

offer(form.elements.tag, cells.flatMap((c) => c.tags ?? []));
offer(form.elements.finding, [...cells, ...principals].flatMap((holder) => holder.codes));
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  const field = form.elements[name];
  if (field?.type === "checkbox") field.checked = true;
  else if (field?.name) field.value = value;
}
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
grid.addEventListener("scroll", draw);
addEventListener("resize", draw);
pane.addEventListener("click", ({ target }) => choose(Number(target.dataset.r), Number(target.dataset.c)));
grid.addEventListener("keydown", (event) => {
  const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!move) return;
  event.preventDefault();
  if (current) choose(current.r + move[0], current.c + move[1]);
  else choose(0, 0);
});
filter();
