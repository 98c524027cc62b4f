// Numbers as text, and the panels and tables of a page. The report and the console share this
// folder. Users' text reaches a page only as text nodes and on a canvas, never as markup.
"use strict";

const TITLES = {
  mse: "MSE", rmse: "RMSE", mae: "MAE", r2: "R²", roc_auc: "ROC AUC", pr_auc: "PR AUC",
  gini: "Gini index", macro_f1: "macro F1", f1: "F1", brier_score: "Brier score",
  share_kl_divergence: "share KL divergence",
};

const title = (metric) => TITLES[metric] ?? metric.replaceAll("_", " ");
const count = (n) => Number(n).toLocaleString("en", {maximumFractionDigits: 2});

// A right-to-left text is isolated, so that it cannot reorder the sentence around it.
function shorten(text, most = 28) {
  const characters = [...text];
  const short = characters.length <= most ? text : `${characters.slice(0, most / 2).join("")}…${characters.slice(1 - most / 2).join("")}`;
  if (/[\u0590-\u08ff\u200f\u202b\u202e\ufb1d-\ufdff\ufe70-\ufefc]/.test(short)) return `\u2068${short}\u2069`;
  return short;
}

// Four digits stay ungrouped, since they may be a year.
const FIGURE_FORMAT = new Intl.NumberFormat("en", {useGrouping: "min2", maximumFractionDigits: 20});

function figure(value, digits = 3) {
  if (typeof value !== "number") return "undefined";
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  if (size !== 0 && (size < 1e-3 || size >= 1e15)) return rounded.toExponential();
  return FIGURE_FORMAT.format(size >= 10 ** digits ? Math.round(value) : rounded);
}

// The fewest digits, from `least` on, that tell different numbers apart.
function digitsFor(values, least = 3) {
  const different = new Set(values).size;
  let digits = least;
  while (digits < 15 && new Set(values.map((value) => figure(value, digits))).size < different) ++digits;
  return digits;
}

function figures(values, least) {
  const digits = digitsFor(values, least);
  return values.map((value) => figure(value, digits));
}

const span = (from, to) => figures([from, to]).join(" to ");
const signed = (value) => (value > 0 ? "+" : "") + figure(value);
// What is not certain does not round to 100%.
const percent = (share) => `${figure(100 * share, digitsFor([100 * share, 100]) + (share > 0.999 && share < 1 ? 1 : 0))}%`;

// `content` is a text, an element or a list of them.
function element(tag, content = [], className = "") {
  const made = document.createElement(tag);
  made.append(...[content].flat());
  if (className) made.className = className;
  return made;
}

const add = (parent, ...what) => parent.appendChild(element(...what));

// Adds to the page's last grid of panels.
function panel(heading, note, wide = false) {
  const section = add([...document.querySelectorAll(".panels")].at(-1), "section", [], wide ? "wide" : "");
  add(section, "h2", heading);
  add(section, "p", note);
  return section;
}

function tile(tiles, name, value, note = "") {
  add(tiles, "div", [name, element("b", value), element("span", note)], "tile");
}

function list(section, header, rows) {
  const table = add(section, "table", [], "list");
  add(table, "tr", header.map((name) => element("th", name)));
  for (const row of rows) {
    const line = add(table, "tr");
    row.forEach((cell, i) => add(line, i === 0 ? "th" : "td", cell).title = cell);
  }
}
