// Plots and bar charts, over Chart.js.
"use strict";

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5195", "#333333"];
const [BLUE, ORANGE] = PALETTE;
const GREY = "#9aa3b0";

const colour = (i) => PALETTE[i % PALETTE.length];
const pairs = (xs, ys) => xs.map((x, i) => ({x, y: ys[i]})).filter((p) => p.x !== null && p.y !== null);
const everyNth = (flat, first, step) => flat.filter((_, i) => i % step === first);

function canvas(section, height) {
  const frame = add(section, "div", "", "plot");
  if (height) frame.style.height = `${height}px`;
  const headings = new Set([section.closest("section"), section].map(({firstChild}) => firstChild.textContent));
  return Object.assign(add(frame, "canvas"), {role: "img", ariaLabel: `Chart: ${[...headings].join(". ")}`});
}

// A place for one of several charts in a panel, which then takes a whole row.
function panelPart(section, heading) {
  section.classList.add("wide");
  return add(section.querySelector(".parts") ?? add(section, "div", [], "parts"), "div", element("h3", heading));
}

const axis = (text, more) => ({type: "linear", title: {display: true, text: tickLabel(shorten(text, 48))}, ...more});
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

// Chart.js keeps the widths of texts in an object, where a label such as toString would find a function.
const tickLabel = (text) => text in Object.prototype ? `${text}\u200b` : text;

// Shows the values of a chart's `points` on hover, tap and focus. The arrow keys move among them, and
// up and down by `rise`. describe(index) gives the lines of text for one, which are also read aloud.
function makeReadable(chart, {points, describe, dataset = 0, start = 0, across = 1, rise = 1, axis: along = "xy"}) {
  const frame = chart.canvas.parentNode;
  const readout = Object.assign(add(frame, "output", [], "readout"), {hidden: true, ariaLive: "polite"});
  let at = start;
  const show = (index) => {
    at = Math.max(0, Math.min(points - 1, index));
    const {x, y} = chart.getDatasetMeta(dataset).data[at];
    readout.replaceChildren(...describe(at).map((text) => element("div", text)));
    readout.hidden = false;
    frame.style.setProperty("--x", `${x}px`);
    frame.style.setProperty("--y", `${y}px`);
    readout.classList.toggle("low", y < chart.height / 2);
  };
  const nearest = ({offsetX, offsetY}) => {
    const distances = chart.getDatasetMeta(dataset).data.slice(0, points).map(
        ({x, y}) => (along.includes("x") ? (x - offsetX) ** 2 : 0) + (along.includes("y") ? (y - offsetY) ** 2 : 0));
    show(distances.indexOf(extent(distances)[0]));
  };
  Object.assign(chart.canvas, {
    tabIndex: 0, onpointermove: nearest, onpointerdown: nearest, onfocus: () => show(at), onblur: () => readout.hidden = true,
    onpointerleave: () => readout.hidden = document.activeElement !== chart.canvas,
    onkeydown: (event) => {
      const step = {ArrowRight: across, ArrowLeft: -across, ArrowUp: rise, ArrowDown: -rise}[event.key];
      if (!step) return;
      event.preventDefault();
      show(at + step);
    },
  });
  chart.options.plugins.tooltip.enabled = false;
}

// Series without a label stay out of the legend.
function plotWithScales(section, datasets, scales, plugins = []) {
  const labels = {boxWidth: 10, filter: (item) => item.text, sort: (a, b) => a.datasetIndex - b.datasetIndex};
  const legend = {display: datasets.some((set) => set.label), position: "bottom", labels};
  return new Chart(canvas(section), {type: "scatter", data: {datasets}, options: {scales, plugins: {legend}}, plugins});
}

const plot = (section, datasets, x, y, plugins) => plotWithScales(section, datasets, {x, y}, plugins);

// A row of bars for each label, which is a text or a list of lines. `series` are {label, data, backgroundColor}.
function bars(section, labels, series, x, tooltip = {}) {
  const legend = {display: series.some(({label}) => label), position: "bottom", labels: {boxWidth: 10}};
  const y = {grid: {display: false}, ticks: {autoSkip: false, font: {size: labels.length > 10 ? 10 : 12}}};
  const rowHeight = Math.max(14, 7 * series.length, Array.isArray(labels[0]) ? 19 * labels[0].length : 0);
  return new Chart(canvas(section, Math.max(300, 90 + rowHeight * labels.length)), {
    type: "bar",
    data: {labels: labels.map(tickLabel), datasets: series.map((one) => ({maxBarThickness: 28, ...one}))},
    options: {indexAxis: "y", scales: {x, y}, plugins: {legend, tooltip}},
  });
}

function extent(values) {
  const known = values.filter((value) => value !== null);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

// With ticks at powers of ten, or at the ends of a narrow range.
function logarithmicAxis(text, values, more) {
  const [min, max] = extent(values);
  const decades = Array.from({length: Math.floor(Math.log10(max / min)) + 2}, (_, i) => 10 ** (Math.floor(Math.log10(min)) + i))
      .filter((value) => value > 0.999 * min && value < 1.001 * max);
  const afterBuildTicks = (scale) => scale.ticks = (decades.length > 1 ? decades : [min, max]).map((value) => ({value}));
  return axis(text, {type: "logarithmic", min, max, afterBuildTicks, ticks: {align: "inner", maxRotation: 0, autoSkipPadding: 14, callback: (value) => figure(value)}, ...more});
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

Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false, locale: "en"});
Chart.defaults.borderColor = "#eceef2";
Chart.defaults.font.family = "system-ui, sans-serif";
// Chart.js gives very small ticks a long row of zeros.
Chart.defaults.scales.linear.ticks.callback = function (value, ...rest) {
  return value !== 0 && Math.abs(value) < 1e-4 ? figure(value) : Chart.Ticks.formatters.numeric.call(this, value, ...rest);
};
