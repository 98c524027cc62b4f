// The parts that the screens are made of.
"use strict";

const link = (content, href, className) => Object.assign(element("a", content, className), {href});
const button = (text, onclick) => Object.assign(element("button", text), {type: "button", onclick});
const badge = (text, kind = "") => element("span", text, `badge ${kind}`);
const faint = (text) => element("span", text, "faint");
const counted = (n, noun) => `${count(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;
const addPanels = (parent) => add(parent, "div", [], "panels");

// LOSS_SQUARED_HINGE, without its first word, is "squared hinge".
const enumWords = (name = "", skipped = 1) => name.split("_").slice(skipped).join(" ").toLowerCase();

function firstFew(names, most = 6) {
  return names.slice(0, most).map((name) => shorten(name, 200)).join(", ") + (names.length > most ? ` and ${count(names.length - most)} more` : "");
}

function timeOf(stamp) {
  if (!stamp) return "";
  const text = new Date(stamp).toLocaleString("en-GB", {day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short"});
  return Object.assign(element("time", text), {dateTime: stamp, title: stamp});
}

function heading(main, text, note, badges = []) {
  document.title = `${text} · linserve`;
  add(main, "div", [Object.assign(element("h1", text), {tabIndex: -1}), ...badges], "heading");
  if (note) add(main, "p", note);
}

// The first cell heads its row. A name that starts with # is a column of numbers. On a phone each
// row is a card, whose cells carry their column's name.
function table(parent, header, rows) {
  const names = header.map((name) => name.replace(/^#/, ""));
  const kind = (i) => header[i].startsWith("#") ? "number" : "";
  const made = add(parent, "table", [], "rows");
  add(add(made, "thead"), "tr", names.map((name, i) => element("th", name, kind(i))));
  const body = add(made, "tbody");
  for (const row of rows) {
    const line = add(body, "tr");
    row.forEach((cell, i) => add(line, i === 0 ? "th" : "td", cell, kind(i)).dataset.name = names[i]);
  }
}

function definitions(section, entries, className) {
  add(section, "dl", entries.flatMap(([name, value]) => [element("dt", name), element("dd", value)]), className);
}

const ranking = (section, entries) => definitions(section, entries, "ranking");

// A bar from the left, or for `signedBar` from the middle. `share` is of the most that it can be.
function bar(share, text, className = "") {
  const fill = element("i", [], share < 0 ? "below" : "");
  fill.style.setProperty("--share", Math.min(1, Math.abs(share)) || 0);
  return element("span", [element("span", fill, "track"), element("span", text)], `bar ${className}`);
}

const signedBar = (value, most, text = signed) => bar(value / most, text(value), "signed");
const largestSize = (values) => extent(values.map(Math.abs))[1];

function clear(parent) {
  parent.replaceChildren();
  for (const chart of Object.values(Chart.instances)) {
    if (!chart.canvas.isConnected) chart.destroy();
  }
}

// Draws `size` items at a time with draw(holder, items). The page is the address's `key`.
function paged(parent, items, size, draw, key = "page") {
  const holder = add(parent, "div");
  const pages = Math.ceil(items.length / size);
  let page;
  const place = Object.assign(element("span"), {role: "status"});
  const turn = (step) => {
    if (page + step < 1 || page + step > pages) return;
    show(page + step);
    if (holder.getBoundingClientRect().top < 0) holder.scrollIntoView();
  };
  const [back, next] = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
  const show = (wanted) => {
    page = Math.max(1, Math.min(pages, wanted));
    setParameter(key, page > 1 ? String(page) : "");
    clear(holder);
    draw(holder, items.slice((page - 1) * size, page * size));
    place.textContent = `${count((page - 1) * size + 1)}–${count(Math.min(items.length, page * size))} of ${count(items.length)}`;
    // A disabled button would lose the keyboard's focus.
    [back.ariaDisabled, next.ariaDisabled] = [page === 1, page === pages];
  };
  if (pages > 1) add(parent, "div", [back, place, next], "pager");
  show(Math.trunc(Number(parameter(key))) || 1);
}

// A list of [value, text] that sets the address's `key` and draws the screen again.
function choice(parent, name, key, options) {
  const select = Object.assign(element("select", options.map(([value, text]) => new Option(text, value))), {id: key});
  select.selectedIndex = Math.max(0, options.findIndex(([value]) => value === parameter(key)));
  select.onchange = () => {
    setParameter(key, select.value);
    setParameter("page", "");
    showScreen();
  };
  add(parent, "label", [name, select]);
  return select.value;
}

function notice(parent, headline, text, code = "") {
  const box = add(parent, "section", [element("h2", headline), element("p", text)], "notice");
  if (code) add(box, "pre", code);
}

function saveFile(name, content) {
  const address = URL.createObjectURL(new Blob(content, {type: "application/octet-stream"}));
  Object.assign(link("", address), {download: name}).click();
  // The browser may first ask where to put it.
  setTimeout(() => URL.revokeObjectURL(address), 600_000);
}

function drawError(parent, text) {
  return Object.assign(add(parent, "p", text, "error"), {role: "alert"});
}

const labelled = (text, control) => element("label", [element("span", element("b", text)), control]);

function drawWarnings(parent, warnings = []) {
  // A warning's message names fields of the API, which its advice alone does not.
  for (const {message, cause, remedies = []} of warnings) {
    add(parent, "p", cause ? [cause, remedies.map(({advice}) => advice).join(", or ")].filter((text) => text).join("; ") : message, "warning");
  }
}
