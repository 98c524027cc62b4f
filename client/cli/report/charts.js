// Building blocks of a page of charts, and the charts of a model's effects. It needs Chart.js and a
// <main> element, and knows nothing of where the data come from. Users' text reaches the page only
// through textContent and canvas, never as markup.
"use strict";

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#333333"];
const [BLUE, ORANGE] = PALETTE;
const GREY = "#9aa3b0";

const colour = (i) => PALETTE[i % PALETTE.length];
const count = (n) => Number(n).toLocaleString("en", {maximumFractionDigits: 2});
const pairs = (xs, ys) => xs.map((x, i) => ({x, y: ys[i]})).filter((p) => p.x !== null && p.y !== null);
const everyNth = (flat, first, step) => flat.filter((_, i) => i % step === first);

function shorten(text, most = 28) {
  const characters = [...text];
  if (characters.length <= most) return text;
  return `${characters.slice(0, most / 2).join("")}…${characters.slice(1 - most / 2).join("")}`;
}

function figure(value) {
  if (typeof value !== "number") return "undefined";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return Number(value.toPrecision(3)).toExponential();
  return size >= 1000 ? count(Math.round(value)) : String(Number(value.toPrecision(3)));
}

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function panel(heading, note, wide = false) {
  const section = add(document.querySelector("main"), "section", "", wide ? "wide" : "");
  add(section, "h2", heading);
  add(section, "p", note);
  return section;
}

function list(section, header, rows) {
  const table = add(section, "table", "", "list");
  const top = add(table, "tr");
  header.forEach((name) => add(top, "th", name));
  for (const row of rows) {
    const line = add(table, "tr");
    row.forEach((cell, i) => add(line, i === 0 ? "th" : "td", cell).title = cell);
  }
}

function canvas(section, height) {
  const frame = add(section, "div", "", "plot");
  if (height) frame.style.height = `${height}px`;
  return add(frame, "canvas");
}

const axis = (text, more) => ({type: "linear", title: {display: true, text: shorten(text, 48)}, ...more});
const shareAxis = (text) => axis(text, {min: 0, max: 1});
const line = (label, points, borderColor, more) => ({
  label, data: points, borderColor, backgroundColor: borderColor, showLine: true, pointRadius: 0,
  borderWidth: 2, clip: 4, ...more,
});
const guide = (points) => line("", points, "#5b6575", {borderDash: [4, 4], borderWidth: 1});
const dots = (label, points, fill, more) => ({
  label, data: points, backgroundColor: fill, borderWidth: 0, pointRadius: points.length > 500 ? 1.8 : 3,
  clip: 4, order: 5, ...more,
});
const DIAGONAL = [{x: 0, y: 0}, {x: 1, y: 1}];

// Series without a label stay out of the legend.
function plotWithScales(section, datasets, scales, plugins = []) {
  const labels = {boxWidth: 10, filter: (item) => item.text, sort: (a, b) => a.datasetIndex - b.datasetIndex};
  const legend = {display: datasets.some((set) => set.label), position: "bottom", labels};
  new Chart(canvas(section), {type: "scatter", data: {datasets}, options: {scales, plugins: {legend}}, plugins});
}

const plot = (section, datasets, x, y, plugins) => plotWithScales(section, datasets, {x, y}, plugins);

function extent(values) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

// Paints one pixel for each point of a grid, stretched behind the plot.
function backdrop(width, height, colourAt, smooth = true) {
  const image = Object.assign(document.createElement("canvas"), {width, height});
  const brush = image.getContext("2d");
  for (let i = 0; i < width * height; ++i) {
    brush.fillStyle = colourAt(i);
    brush.fillRect(i % width, height - 1 - Math.floor(i / width), 1, 1);
  }
  return {id: "backdrop", beforeDraw: ({ctx, chartArea: area}) => {
    ctx.imageSmoothingEnabled = smooth;
    ctx.drawImage(image, area.left, area.top, area.width, area.height);
  }};
}

// One output's numbers from an Effect's cells x outputs.
const ofOutput = (flat, k, outputs) => everyNth(flat, k, outputs.length);

// An axis of an effect: in the column's units, or by position for levels and times.
function effectScale({name, labels, knots}, more) {
  const plain = knots.length > 0 && !Number.isNaN(Number(labels[0]));
  if (plain) return axis(name, {min: knots[0], max: knots.at(-1), ticks: {includeBounds: false}, ...more});
  const date = (days) => new Date(days * 864e5).toISOString().slice(0, 10);
  return axis(name, {min: knots[0], max: knots.at(-1), ticks: {maxTicksLimit: 6, includeBounds: false, callback: date}, ...more});
}

function drawEffectCurve(section, effect, outputs, shown) {
  const [{knots, labels}] = effect.axes;
  const along = (values) => pairs(knots, values);
  const datasets = shown.flatMap((k, i) => {
    const values = ofOutput(effect.values, k, outputs);
    const curve = line(outputs.length > 1 ? shorten(outputs[k]) : "", along(values), colour(i));
    if (effect.errors.length === 0) return [curve];
    const errors = ofOutput(effect.errors, k, outputs);
    const edge = (sign, more) => line("", along(values.map((value, j) => value + 2 * sign * errors[j])), colour(i),
                                      {borderWidth: 0, backgroundColor: `${colour(i)}30`, order: 5, ...more});
    return [curve, edge(-1), edge(1, {fill: "-1"})];
  });
  const scales = {x: effectScale(effect.axes[0]), y: axis("effect on the score")};
  if (effect.shares.length > 0 && knots.length > 1) {
    const bins = Array(40).fill(0);
    const width = (knots.at(-1) - knots[0]) / bins.length;
    knots.forEach((knot, j) => {
      // A knot's rows lie about halfway to its neighbours. Distances here are in bins.
      const [from, to] = [knots[j - 1] ?? 2 * knot - knots[1], knots[j + 1] ?? 2 * knot - knots[j - 1]].map(
          (other) => ((knot + other) / 2 - knots[0]) / width);
      for (let b = Math.max(0, Math.floor(from)); b < Math.min(to, bins.length); ++b) {
        bins[b] += effect.shares[j] * (Math.min(to, b + 1) - Math.max(from, b)) / (to - from);
      }
    });
    const steps = [...bins, 0].map((y, b) => ({x: knots[0] + b * width, y}));
    datasets.push(line("", steps, GREY, {yAxisID: "rows", stepped: true, fill: true, borderWidth: 0, backgroundColor: `${GREY}55`, order: 9}));
    scales.rows = {type: "linear", axis: "y", display: false, min: 0, max: 5 * Math.max(...bins)};
  }
  plotWithScales(section, datasets, scales);
  if (labels.length > knots.length) {
    add(section, "p", `A missing cell adds ${shown.map((k) => figure(ofOutput(effect.values, k, outputs).at(-1))).join(", ")}.`);
  }
}

function drawEffectBars(section, effect, outputs, shown) {
  const MOST_BARS = 16;
  const {labels} = effect.axes[0];
  const weight = (j) => effect.shares[j] ?? Math.abs(effect.values[j * outputs.length + shown[0]]);
  const kept = labels.map((_, j) => j).sort((a, b) => weight(b) - weight(a)).slice(0, MOST_BARS).sort((a, b) => a - b);
  const datasets = shown.map((k, i) => ({
    label: shorten(outputs[k]), data: kept.map((j) => effect.values[j * outputs.length + k]), backgroundColor: colour(i), maxBarThickness: 28,
  }));
  new Chart(canvas(section), {
    type: "bar",
    data: {labels: kept.map((j) => shorten(labels[j])), datasets},
    options: {
      indexAxis: "y",
      scales: {x: axis("effect on the score"), y: {grid: {display: false}, ticks: {autoSkip: false, font: {size: 10}}}},
      plugins: {legend: {display: outputs.length > 1, position: "bottom", labels: {boxWidth: 10}}},
    },
  });
  if (kept.length < labels.length) add(section, "p", `${kept.length} of ${count(labels.length)} are shown.`);
}

// Slots are evenly spaced, so the picture gives its room to where the rows are.
function drawEffectHeatMap(section, effect, outputs, k) {
  const [across, up] = effect.axes.map(({labels}) => labels.length);
  const values = ofOutput(effect.values, k, outputs);
  const seen = (cell) => effect.shares.length === 0 || effect.shares[cell] > 0;
  const largest = values.reduce((most, value, cell) => seen(cell) ? Math.max(most, Math.abs(value)) : most, 0);
  const shade = (i) => {
    const cell = (i % across) * up + Math.floor(i / across);
    const strength = Math.min(1, Math.abs(values[cell]) / (largest || 1));
    return seen(cell) ? `rgba(${values[cell] > 0 ? "213, 94, 0" : "0, 114, 178"}, ${strength})` : "#eceef2";
  };
  const [x, y] = effect.axes.map(({name, labels}) => {
    const text = (label) => label === "" || Number.isNaN(Number(label)) ? shorten(label, 12) : figure(Number(label));
    const step = Math.ceil(labels.length / 8);
    const afterBuildTicks = (scale) => scale.ticks = labels.map((_, value) => ({value})).filter(({value}) => value % step === 0);
    return axis(name, {min: -0.5, max: labels.length - 0.5, grid: {display: false}, afterBuildTicks, ticks: {callback: (slot) => text(labels[slot])}});
  });
  plot(section, [], x, y, [backdrop(across, up, shade, false)]);
  const output = outputs.length > 1 ? `For ${outputs[k]}. ` : "";
  add(section, "p", `${output}From ${figure(-largest)} (blue) to ${figure(largest)} (orange). Grey cells had no rows.`);
}

// A panel for each Effect of a ListEffects reply, in protobuf's JSON form with every field present.
function drawEffects({outputs, effects}) {
  for (const effect of effects.filter(({axes}) => axes.length > 0)) {
    const size = (k) => ofOutput(effect.values, k, outputs).reduce((sum, value, j) => sum + (effect.shares[j] ?? 1) * value ** 2, 0);
    const strongest = outputs.map((_, k) => k).sort((a, b) => size(b) - size(a));
    const shown = strongest.slice(0, 4).sort((a, b) => a - b);
    const band = effect.errors.length > 0 ? " Band: ± two standard errors. Grey: where the rows are." : "";
    const section = panel(`Effect of ${effect.term}`, `Importance ${figure(effect.importance)}.${band}`);
    if (effect.axes.length === 2) drawEffectHeatMap(section, effect, outputs, strongest[0]);
    else if (effect.axes[0].knots.length > 0) drawEffectCurve(section, effect, outputs, shown);
    else drawEffectBars(section, effect, outputs, shown);
  }
}

Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false, locale: "en"});
