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

function shorten(text, most = 28) {
  const characters = [...text];
  if (characters.length <= most) return text;
  return `${characters.slice(0, most / 2).join("")}…${characters.slice(1 - most / 2).join("")}`;
}

function figure(value) {
  if (typeof value !== "number") return "undefined";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return Number(value.toPrecision(3)).toExponential();
  // Four digits stay ungrouped, since they may be a year.
  return size >= 1000 ? Math.round(value).toLocaleString("en", {useGrouping: "min2"}) : String(Number(value.toPrecision(3)));
}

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
