// The charts of a model's effects. Each draws series, which are the outputs of one version or the
// same output of two. A series is an Effect of one output, with a label and a colour.
"use strict";

const MOST_BARS = 16;

function seriesOf(effect, k, outputs, label, ink = BLUE) {
  const [values, errors] = [effect.values, effect.errors].map((flat) => everyNth(flat, k, outputs.length));
  return {...effect, values, errors, label, ink};
}

const shapeOf = ({axes}) => axes.length === 2 ? "pair" : axes[0].knots.length > 0 ? "curve" : "bars";

// Of an input or an axis.
const nameInZone = ({name, time_zone}) => time_zone ? `${name} in ${time_zone}` : name;

// In the column's units. The knots of a time are days.
function effectScale(series) {
  const {labels} = series[0].axes[0];
  const [min, max] = extent(series.flatMap(({axes}) => axes[0].knots));
  const date = (days) => new Date(days * 864e5).toISOString().slice(0, 10);
  const ticks = Number.isNaN(Number(labels[0])) ? {maxTicksLimit: 4, callback: date} : {maxTicksLimit: 7, format: {useGrouping: "min2"}};
  return axis(nameInZone(series[0].axes[0]), {min, max, ticks: {includeBounds: false, maxRotation: 0, ...ticks}});
}

// The steps of a histogram of the training rows.
function densityOf({axes: [{knots}], shares}) {
  const bins = Array(40).fill(0);
  const width = (knots.at(-1) - knots[0]) / bins.length;
  knots.forEach((knot, j) => {
    // A knot's rows lie about halfway to its neighbours. Distances here are in bins.
    const [from, to] = [knots[j - 1] ?? 2 * knot - knots[1], knots[j + 1] ?? 2 * knot - knots[j - 1]].map(
        (other) => ((knot + other) / 2 - knots[0]) / width);
    for (let b = Math.max(0, Math.floor(from)); b < Math.min(to, bins.length); ++b) {
      bins[b] += shares[j] * (Math.min(to, b + 1) - Math.max(from, b)) / (to - from);
    }
  });
  return [...bins, 0].map((y, b) => ({x: knots[0] + b * width, y}));
}

function drawEffectCurve(section, series) {
  const datasets = series.flatMap(({axes: [{knots}], values, errors, label, ink}) => {
    const curve = line(shorten(label), pairs(knots, values), ink);
    if (errors.length === 0) return [curve];
    const edge = (sign, more) => line("", pairs(knots, values.map((value, j) => value + 2 * sign * errors[j])), ink,
                                      {borderWidth: 0, backgroundColor: `${ink}30`, order: 5, ...more});
    return [curve, edge(-1), edge(1, {fill: "-1"})];
  });
  const scales = {x: effectScale(series), y: axis("effect on the score")};
  const known = series.find(({axes, shares}) => shares.length > 0 && axes[0].knots.length > 1);
  if (known) {
    const steps = densityOf(known);
    datasets.push(line("", steps, GREY, {yAxisID: "rows", stepped: true, fill: true, borderWidth: 0, backgroundColor: `${GREY}55`, order: 9}));
    scales.rows = {type: "linear", axis: "y", display: false, min: 0, max: 5 * Math.max(...steps.map(({y}) => y))};
  }
  plotWithScales(section, datasets, scales);
  const missing = series.filter(({axes: [{labels, knots}]}) => labels.length > knots.length).map(
      ({values, label}) => figure(values.at(-1)) + (series.length > 1 ? ` (${shorten(label)})` : ""));
  add(section, "p", [
    series.some(({errors}) => errors.length > 0) ? "Band: ± two standard errors. " : "",
    known ? "Grey: where the training rows lie. " : "",
    missing.length > 0 ? `A missing cell adds ${missing.join(", ")}.` : "",
  ]);
}

// The commonest levels in their own order, or the strongest features from the highest down.
function drawEffectBars(section, series) {
  const weights = new Map();
  for (const {axes: [{labels}], shares, values} of series) {
    labels.forEach((label, j) => weights.set(label, Math.max(weights.get(label) ?? 0, shares[j] ?? Math.abs(values[j]))));
  }
  const heaviest = new Set([...weights].sort((a, b) => b[1] - a[1]).slice(0, MOST_BARS).map(([label]) => label));
  const kept = [...weights.keys()].filter((label) => heaviest.has(label));
  const valueAt = ({axes, values}, label) => values[axes[0].labels.indexOf(label)] ?? null;
  if (series[0].shares.length === 0 && kept.length < weights.size) {
    kept.sort((a, b) => valueAt(series[0], b) - valueAt(series[0], a));
  }
  const datasets = series.map((one) => ({
    label: shorten(one.label), data: kept.map((label) => valueAt(one, label)), backgroundColor: one.ink,
  }));
  bars(section, kept.map((label) => shorten(label, 22)), datasets, axis("effect on the score"),
       {callbacks: {title: ([item]) => kept[item.dataIndex]}});
  if (kept.length < weights.size) add(section, "p", `${kept.length} of ${count(weights.size)} are shown.`);
  const {time_zone} = series[0].axes[0];
  if (time_zone) add(section, "p", `The cycles follow the clocks of ${time_zone}.`);
}

// Slots are evenly spaced, so the picture gives its room to where the rows are.
function drawEffectHeatMap(section, effect) {
  const [across, up] = effect.axes.map(({labels}) => labels.length);
  const {values} = effect;
  const seen = (cell) => effect.shares.length === 0 || effect.shares[cell] > 0;
  const largest = values.reduce((most, value, cell) => seen(cell) ? Math.max(most, Math.abs(value)) : most, 0);
  const shade = (i) => {
    const cell = (i % across) * up + Math.floor(i / across);
    const strength = Math.min(1, Math.abs(values[cell]) / (largest || 1));
    return seen(cell) ? `rgba(${values[cell] > 0 ? "213, 94, 0" : "0, 114, 178"}, ${strength})` : "#eceef2";
  };
  const [x, y] = effect.axes.map((side) => {
    const {labels} = side;
    const text = (label) => label === "" || Number.isNaN(Number(label)) ? shorten(label, 12) : figure(Number(label));
    const step = Math.ceil(labels.length / 8);
    const afterBuildTicks = (scale) => scale.ticks = labels.map((_, value) => ({value})).filter(({value}) => value % step === 0);
    return axis(nameInZone(side), {min: -0.5, max: labels.length - 0.5, grid: {display: false}, afterBuildTicks, ticks: {callback: (slot) => text(labels[slot])}});
  });
  plot(section, [], x, y, [backdrop(across, up, shade, false)]);
  const output = effect.label ? `For ${effect.label}. ` : "";
  add(section, "p", `${output}From ${figure(-largest)} (blue) to ${figure(largest)} (orange). Grey cells had no rows.`);
}

// One panel. The series have one shape, and a pair has only one series.
function drawEffect(series, note) {
  const section = panel(`Effect of ${series[0].term}`, note);
  if (shapeOf(series[0]) === "pair") drawEffectHeatMap(section, series[0]);
  else if (shapeOf(series[0]) === "curve") drawEffectCurve(section, series);
  else drawEffectBars(section, series);
}

// A panel for each Effect of a ListEffects reply, with its strongest outputs.
function drawEffects({outputs, effects}) {
  for (const effect of effects.filter(({axes}) => axes.length > 0)) {
    const sizes = outputs.map(() => 0);
    effect.values.forEach((value, i) => sizes[i % sizes.length] += (effect.shares[Math.floor(i / sizes.length)] ?? 1) * value ** 2);
    const strongest = outputs.map((_, k) => k).sort((a, b) => sizes[b] - sizes[a]);
    const shown = strongest.slice(0, shapeOf(effect) === "pair" ? 1 : 4).sort((a, b) => a - b);
    drawEffect(shown.map((k, i) => seriesOf(effect, k, outputs, outputs.length > 1 ? outputs[k] : "", colour(i))),
               `Importance ${figure(effect.importance)}.`);
  }
}
