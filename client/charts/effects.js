// The charts of a model's effects. Each draws series, which are the outputs of one version or the
// same output of two. A series is an Effect of one output, with a label and a colour.
"use strict";

const MOST_BARS = 16;

// A model's scale, on which each chart reaches a tenth as far as the strongest term.
const scaleFor = (model, terms) => ({...scaleOf(model), reach: Math.max(0, ...terms.slice(0, 100).map(({importance}) => importance)) / 10});

// The intercept and the terms share a constant in no particular way, so each term is measured from
// its mean. That of a plain number is the middle of its three points. A feature's coefficient becomes
// the effect of one standard deviation.
function seriesOf(effect, k, outputs, label, ink = BLUE) {
  const [own, errors] = [effect.values, effect.errors].map((flat) => everyNth(flat, k, outputs.length));
  const {shares, deviations} = effect;
  const plainMean = shapeOf(effect) === "curve" && own.length === 3 ? own[1] : 0;
  const mean = shares.length > 0 ? own.reduce((sum, value, j) => sum + value * shares[j], 0) : plainMean;
  const values = own.map((value, j) => (value - mean) * (deviations[j] ?? 1));
  return {...effect, values, errors, label, ink, output: outputs[k]};
}

// The slot of the commonest level, or of the value in the middle of the training rows, or -1.
function typicalSlot({axes: [{knots}], shares}) {
  if (knots.length === 0) return shares.indexOf(extent(shares)[1]);
  let below = 0;
  const known = shares.slice(0, knots.length).reduce((sum, share) => sum + share, 0);
  return known > 0 ? shares.findIndex((share) => (below += share) >= known / 2) : Math.floor(knots.length / 2);
}

// The output that all of the series are of, if there is one.
const sharedOutput = (series) => series.every(({output}) => output === series[0].output) ? series[0].output : "";
const seriesText = (scale, one, value) => effectText(scale, value, one.output) + (one.label && one.label !== one.output ? ` (${one.label})` : "");

const shapeOf = ({axes}) => axes.length > 1 ? "map" : axes[0].knots.length > 0 ? "curve" : "bars";

// Of an input or an axis.
const nameInZone = ({name, time_zone}) => time_zone ? `${name} in ${time_zone}` : name;

// A ratio has a long tail, so one that spans a factor of 20 gets a logarithmic axis.
function isStretched(series) {
  const [min, max] = extent(series.flatMap(({axes}) => axes[0].knots));
  return series[0].formula?.isRatio && min > 0 && max > 20 * min;
}

// In the column's units. The knots of a time are days.
function effectScale(series) {
  const {labels} = series[0].axes[0];
  const [min, max] = extent(series.flatMap(({axes}) => axes[0].knots));
  const date = (days) => new Date(days * 864e5).toISOString().slice(...max - min < 4 ? [5, 16] : [0, 10]);
  const name = nameInZone(series[0].axes[0]);
  if (isStretched(series)) return logarithmicAxis(name, [min, max]);
  if (!Number.isNaN(Number(labels[0]))) {
    return axis(name, {min, max, ticks: {includeBounds: false, maxRotation: 0, maxTicksLimit: 7, format: {useGrouping: "min2"}}});
  }
  const afterBuildTicks = (scale) => scale.ticks = [0.15, 0.5, 0.85].map((share) => ({value: min + share * (max - min)}));
  return axis(name, {min, max, afterBuildTicks, ticks: {autoSkip: false, maxRotation: 0, callback: date}});
}

// The steps of a histogram of the training rows.
function densityOf(knots, shares) {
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

// Straight between the knots, and null beyond them.
function valueAtKnot({axes: [{knots}], values}, x) {
  const j = knots.findIndex((knot) => knot >= x);
  if (j <= 0) return knots[0] === x ? values[0] : null;
  return values[j - 1] + (values[j] - values[j - 1]) * (x - knots[j - 1]) / (knots[j] - knots[j - 1]);
}

function drawEffectCurve(section, series, scale) {
  const typical = typicalSlot(series[0]);
  const datasets = series.flatMap(({axes: [{knots}], values, errors, label, ink}, i) => {
    const curve = line(shorten(label), pairs(knots, values), ink, {pointRadius: knots.map((_, j) => i === 0 && j === typical ? 4 : 0)});
    if (errors.length === 0) return [curve];
    const edge = (sign, more) => line("", pairs(knots, values.map((value, j) => value + 2 * sign * errors[j])), ink,
                                      {borderWidth: 0, backgroundColor: `${ink}30`, order: 5, ...more});
    return [curve, edge(-1), edge(1, {fill: "-1"})];
  });
  const scales = {x: effectScale(series), y: effectAxis(scale, sharedOutput(series))};
  const known = series.find(({axes, shares}) => shares.length > 0 && axes[0].knots.length > 1);
  if (known) {
    const [to, from] = isStretched(series) ? [Math.log, Math.exp] : [Number, Number];
    const steps = densityOf(known.axes[0].knots.map(to), known.shares).map(({x, y}) => ({x: from(x), y}));
    datasets.push(line("", steps, GREY, {yAxisID: "rows", stepped: true, fill: true, borderWidth: 0, backgroundColor: `${GREY}55`, order: 9}));
    scales.rows = {type: "linear", axis: "y", display: false, min: 0, max: 5 * Math.max(...steps.map(({y}) => y))};
  }
  const [side] = series[0].axes;
  const names = slotNames(side);
  const describe = (j) => [
    `${shorten(side.name)}: ${names[j]}`,
    ...series.map((one) => [one, valueAtKnot(one, side.knots[j])]).filter(([, value]) => value !== null).map(([one, value]) => seriesText(scale, one, value)),
  ];
  makeReadable(plotWithScales(section, datasets, scales), {points: side.knots.length, describe, start: typical, axis: "x"});
  const missing = series.filter(({axes: [{labels, knots}]}) => labels.length > knots.length).map((one) => seriesText(scale, one, one.values.at(-1)));
  add(section, "p", [
    `Dot: the typical row, at ${names[typical]}. `,
    series.some(({errors}) => errors.length > 0) ? "Band: ± two standard errors. " : "",
    known ? "Grey: where the training rows lie. " : "",
    isStretched(series) ? "The ratio's axis is logarithmic. " : "",
    beyondRowsText(series[0]),
    missing.length > 0 ? `A missing cell: ${missing.join("; ")}.` : "",
  ]);
}

// The commonest levels in their own order, or the strongest features from the highest down.
function drawEffectBars(section, series, scale, most = MOST_BARS) {
  const weights = new Map();
  for (const {axes: [{labels}], shares, values} of series) {
    labels.forEach((label, j) => weights.set(label, Math.max(weights.get(label) ?? 0, shares[j] ?? Math.abs(values[j]))));
  }
  const heaviest = new Set([...weights].sort((a, b) => b[1] - a[1]).slice(0, most).map(([label]) => label));
  const kept = [...weights.keys()].filter((label) => heaviest.has(label));
  const valueAt = ({axes, values}, label) => values[axes[0].labels.indexOf(label)] ?? null;
  if (series[0].shares.length === 0 && kept.length < weights.size) {
    kept.sort((a, b) => valueAt(series[0], b) - valueAt(series[0], a));
  }
  const datasets = series.map((one) => ({
    label: shorten(one.label), data: kept.map((label) => valueAt(one, label)), backgroundColor: one.ink,
  }));
  const chart = bars(section, kept.map((label) => shorten(label, series[0].axes[0].edges ? 48 : 22)), datasets, effectAxis(scale, sharedOutput(series)));
  const typical = series[0].axes[0].labels[typicalSlot(series[0])];
  const describe = (j) => [shorten(kept[j], 80), ...series.filter((one) => valueAt(one, kept[j]) !== null).map((one) => seriesText(scale, one, valueAt(one, kept[j])))];
  makeReadable(chart, {points: kept.length, describe, start: Math.max(0, kept.indexOf(typical)), rise: -1, axis: "y"});
  const {time_zone} = series[0].axes[0];
  const note = add(section, "p", [
    typical === undefined ? "" : `The typical row has ${shorten(typical, 40)}. `,
    series[0].deviations.length > 0 ? "Each bar is the effect of one standard deviation of that feature. " : "",
    time_zone ? `The cycles follow the clocks of ${time_zone}. ` : "",
    kept.length < weights.size ? `${count(kept.length)} of ${count(weights.size)} are shown. ` : "",
  ]);
  // A canvas can be only so high.
  if (kept.length === weights.size || most >= 1024) return;
  add(note, "button", "Show more").onclick = () => {
    chart.canvas.parentNode.remove();
    note.remove();
    chart.destroy();
    drawEffectBars(section, series, scale, 4 * most);
    section.querySelector("canvas").focus();
  };
}

// One panel. The series have one shape, and a heat map has only one series.
function drawEffect(series, scale, note) {
  const section = panel(`Effect of ${shorten(series[0].term, 200)}`, note);
  if (series[0].axes.length > 2) drawEffectSlices(section, series[0], scale);
  else if (shapeOf(series[0]) === "map") drawEffectHeatMap(section, series[0], scale);
  else if (series[0].formula) drawFormula(section, series, scale);
  else if (shapeOf(series[0]) === "curve") drawEffectCurve(section, series, scale);
  else drawEffectBars(section, series, scale);
}

// A panel for each term, with its strongest outputs.
function drawEffects(terms, outputs, scale) {
  for (const effect of terms) {
    const sizes = outputs.map(() => 0);
    const weightOf = (cell) => effect.shares[cell] ?? (effect.deviations[cell] ?? 1) ** 2;
    effect.values.forEach((value, i) => sizes[i % sizes.length] += weightOf(Math.floor(i / sizes.length)) * value ** 2);
    const strongest = outputs.map((_, k) => k).sort((a, b) => sizes[b] - sizes[a]);
    const shown = strongest.slice(0, shapeOf(effect) === "map" ? 1 : 4).sort((a, b) => a - b);
    drawEffect(shown.map((k, i) => seriesOf(effect, k, outputs, outputs.length > 1 ? outputs[k] : "", colour(i))), scale,
               `Importance ${figure(effect.importance)}.`);
  }
}
