// Draws the report from the JSON in the page, with the building blocks of charts.js.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const {model, result} = data;
const classes = model.schema.classes;
const targets = model.spec.targets;
const metrics = result.evaluation.classification;
const MOST_CLASSES = 100;
const MOST_TARGETS = 6;
const TITLES = {
  mse: "MSE", rmse: "RMSE", mae: "MAE", r2: "R²", roc_auc: "ROC AUC", pr_auc: "PR AUC",
  macro_f1: "macro F1", f1: "F1", brier_score: "Brier score", share_kl_divergence: "share KL divergence",
};

const title = (name) => TITLES[name] ?? name.replaceAll("_", " ");

// R² has no units, so what is left of it after twelve places is rounding.
for (const headline of data.headlines) {
  if (headline.metric === "r2" && headline.baseline && Math.abs(headline.baseline) < 1e-12) headline.baseline = 0;
}

function drawHeader() {
  document.title = `${model.name}@${model.version}`;
  const penalty = model.spec.features.automatic ? "automatic features" : `λ = ${figure(model.summary.lambda)}`;
  add(document.body, "h1", document.title);
  add(document.body, "p", `Predicts ${targets.join(", ")}: ${data.method}, ${penalty}. ` +
      `Trained on ${count(model.summary.rows)} rows and evaluated on ${count(result.evaluation.rows)}.`);
  if (data.rule) add(document.body, "p", `Rule: ${data.rule}.`);
  for (const warning of data.warnings) add(document.body, "p", warning, "warning");
  const shown = targets.length > 1 ? ["r2"] : ["accuracy", "log_loss", "macro_f1", "roc_auc", "pr_auc", "r2", "rmse", "mae"];
  const tiles = add(document.body, "div", "", "tiles");
  for (const headline of data.headlines.filter((h) => shown.includes(h.metric) && h.model !== null).slice(0, 12)) {
    const tile = add(tiles, "div", headlineName(headline), "tile");
    add(tile, "b", figure(headline.model));
    if (headline.baseline !== null) add(tile, "span", `baseline ${figure(headline.baseline)}`);
  }
  add(document.body, "main");
}

function headlineName({metric, target}) {
  return target ? `${title(metric)} of ${target}` : title(metric);
}

function drawAllMetrics() {
  list(panel("All metrics", "The baseline predicts training's mean or class shares."), ["", "model", "baseline"],
       data.headlines.map((h) => [headlineName(h), figure(h.model), h.baseline === null ? "" : figure(h.baseline)]));
}

// The classes with the most rows, in the model's order.
function largestClasses() {
  const kept = new Set([...metrics.classes].sort((a, b) => b.support - a.support).slice(0, MOST_CLASSES));
  return metrics.classes.filter((one) => kept.has(one));
}

function drawConfusionMatrix() {
  const shown = largestClasses();
  const dense = shown.length > 16;
  const cut = shown.length < classes.length ? ` Only the ${shown.length} largest classes are shown.` : "";
  const section = panel("Confusion matrix", `Rows are actual classes and columns predicted ones.${cut}`, shown.length > 4);
  const table = add(section, "table", "", `matrix${dense ? " dense" : ""}${shown.length > 3 ? " upright" : ""}`);
  const counts = new Map(metrics.confusion.map((cell) => [JSON.stringify([cell.actual, cell.predicted]), cell.count]));
  const top = add(add(table, "thead"), "tr");
  add(top, "th");
  for (const {label} of shown) add(add(top, "th"), "span", label).title = label;
  for (const actual of shown) {
    const row = add(table, "tr");
    add(row, "th", actual.label).title = actual.label;
    for (const predicted of shown) {
      const rows = counts.get(JSON.stringify([actual.label, predicted.label])) ?? 0;
      const cell = add(row, "td", dense ? "" : count(rows));
      if (rows === 0) continue;
      // The square root keeps rare mistakes visible.
      const strength = Math.sqrt(rows / actual.support);
      cell.style.background = `rgba(${actual === predicted ? "0, 114, 178" : "213, 94, 0"}, ${strength})`;
      cell.style.color = strength > 0.7 ? "#fff" : "";
      cell.title = `${actual.label} predicted as ${predicted.label}: ${count(rows)}`;
    }
  }
  if (!dense) return;
  const mistakes = metrics.confusion.filter((cell) => cell.actual !== cell.predicted).sort((a, b) => b.count - a.count);
  list(panel("Commonest mistakes", "", true), ["actual", "predicted", "rows"],
       mistakes.slice(0, 10).map((cell) => [cell.actual, cell.predicted, count(cell.count)]));
}

// With many classes, the weakest are named and the rest are grey.
function drawCurves(heading, area, xName, yName, points, guides) {
  const positive = model.spec.loss.positive_class ?? classes[1];
  const drawn = largestClasses().filter((one) => one.curve?.thresholds.length && (classes.length > 2 || one.label === positive));
  if (drawn.length === 0) return;
  const many = drawn.length > PALETTE.length;
  const named = many ? [...drawn].sort((a, b) => a[area] - b[area]).slice(0, 3) : drawn;
  const datasets = [
    ...named.map((one, i) => line(`${shorten(one.label)} (${figure(one[area])})`, points(one.curve),
                                  colour(many || classes.length === 2 ? i : classes.indexOf(one.label)))),
    ...drawn.filter((one) => !named.includes(one)).map((one) => line("", points(one.curve), `${GREY}55`, {borderWidth: 1, order: 5})),
  ];
  const note = many ? "One line a class. The three weakest are named." : "The area under each curve is in brackets.";
  plot(panel(heading, note), [...datasets, ...guides], shareAxis(xName), shareAxis(yName));
}

function drawCalibration() {
  if (metrics.calibration.length === 0) return;
  const total = metrics.calibration.reduce((sum, bin) => sum + bin.count, 0);
  const points = metrics.calibration.map((bin) => ({x: bin.predicted, y: bin.observed}));
  const pointRadius = metrics.calibration.map((bin) => 2 + 8 * Math.sqrt(bin.count / total));
  plot(panel("Calibration", "Larger points hold more rows."), [line("", points, BLUE, {pointRadius, clip: 12}), guide(DIAGONAL)],
       shareAxis(classes.length > 2 ? "largest probability" : "predicted probability"), shareAxis("share that came true"));
}

function drawClassTable() {
  const columns = ["precision", "recall", "f1", "roc_auc"];
  const weakest = [...metrics.classes].sort((a, b) => (a.f1 ?? 2) - (b.f1 ?? 2)).slice(0, 10);
  const cut = classes.length > weakest.length;
  list(panel("Classes", cut ? "The ten with the lowest F1." : "", true), ["class", "rows", ...columns.map(title)],
       (cut ? weakest : metrics.classes).map((one) => [one.label, count(one.support), ...columns.map((name) => figure(one[name]))]));
}

function sampleNote() {
  const rows = data.actual[0].length;
  return rows < Number(result.evaluation.rows) ? `A random ${count(rows)} of the rows.` : "Each point is a row.";
}

function drawResiduals(target, t) {
  const predicted = everyNth(data.predicted, t, targets.length);
  const points = pairs(predicted, data.actual[t]);
  const residuals = points.map(({x, y}) => ({x, y: y - x}));
  const ends = extent(predicted);
  plot(panel(`Actual against predicted ${target}`, sampleNote()),
       [dots("", points, `${BLUE}88`), guide(ends.map((x) => ({x, y: x})))], axis("predicted"), axis("actual"));
  plot(panel(`Residuals of ${target}`, "A pattern is something that the model misses."),
       [dots("", residuals, `${BLUE}88`), guide(ends.map((x) => ({x, y: 0})))], axis("predicted"), axis("actual − predicted"));
  if (targets.length > 1) return;
  const [low, high] = extent(residuals.map((point) => point.y));
  if (!(high > low)) return;
  const bins = Array(30).fill(0);
  const width = (high - low) / bins.length;
  for (const {y} of residuals) bins[Math.min(bins.length - 1, Math.floor((y - low) / width))] += 1;
  const steps = [...bins, 0].map((y, i) => ({x: low + i * width, y}));
  plot(panel("Spread of the residuals", sampleNote().replace("Each point is a row.", "All rows.")),
       [line("", steps, BLUE, {stepped: true, fill: true, backgroundColor: `${BLUE}44`})],
       axis("actual − predicted"), axis("rows", {min: 0}));
}

// The position among the classes of each sampled row's label.
function sampledClasses() {
  const keys = model.schema.numeric_classes ? classes.map(Number) : classes;
  return data.actual[0].map((label) => keys.indexOf(label));
}

function classDots(points, more) {
  const actual = sampledClasses();
  return classes.map((label, k) => dots(
      classes.length <= PALETTE.length ? shorten(label) : "",
      points(k).filter((point, row) => actual[row] === k && point.x !== null && point.y !== null), colour(k), more));
}

function drawFittedCurve(target, t) {
  const {axes: [xs], points: [sampled], values, probabilities} = data.grid;
  const x = axis(model.schema.inputs[0].name);
  if (!metrics) {
    const curve = line("", pairs(xs, everyNth(values, t, targets.length)), ORANGE, {borderWidth: 3});
    plot(panel(`Fitted curve of ${target}`, sampleNote()), [curve, dots("", pairs(sampled, data.actual[t]), `${BLUE}88`)], x, axis(target));
  } else if (probabilities.length > 0) {
    const curves = classes.map((_, k) => line("", pairs(xs, everyNth(probabilities, k, classes.length)), colour(k)));
    const rug = classDots((k) => sampled.map((value) => ({x: value, y: 1.02 + 0.08 * k / classes.length})), {pointRadius: 2});
    plot(panel("Fitted probabilities", `${sampleNote()} They lie above the curves.`), [...curves, ...rug], x,
         axis("probability", {min: 0, max: 1.1, ticks: {callback: (p) => p <= 1 ? figure(p) : ""}}));
  } else {
    const steps = line("", pairs(xs, data.grid.classes), GREY, {stepped: "middle"});
    plot(panel("Predicted class", sampleNote()), [steps, ...classDots((k) => sampled.map((value) => ({x: value, y: k})))], x,
         axis(target, {ticks: {stepSize: 1, callback: (k) => shorten(classes[k] ?? "")}}));
  }
}

function drawFittedSurface(target, t) {
  const {axes, points: [xs, ys]} = data.grid;
  const [x, y] = axes.map((steps, i) => axis(model.schema.inputs[i].name,
                                             {min: steps[0], max: steps.at(-1), ticks: {includeBounds: false}}));
  const points = xs.map((value, row) => ({x: value, y: ys[row]}));
  if (metrics) {
    plot(panel("Decision boundary", `${sampleNote()} Shades are predicted classes.`),
         classDots(() => points, {borderColor: "#fff", borderWidth: 0.5}), x, y,
         [backdrop(axes[0].length, axes[1].length, (i) => `${colour(data.grid.classes[i])}38`)]);
    return;
  }
  const fitted = everyNth(data.grid.values, t, targets.length);
  const [low, high] = extent(data.actual[t]);
  const shade = (value) => `hsl(205, 75%, ${94 - 72 * Math.min(1, Math.max(0, (value - low) / (high - low || 1)))}%)`;
  const rows = points.map((point, row) => ({...point, value: data.actual[t][row]})).filter((p) => !Object.values(p).includes(null));
  plot(panel(`Fitted surface of ${target}`, `From ${figure(low)} (light) to ${figure(high)} (dark). ${sampleNote()}`),
       [dots("", rows, rows.map((row) => shade(row.value)), {borderColor: "#fff", borderWidth: 0.5})], x, y,
       [backdrop(axes[0].length, axes[1].length, (i) => shade(fitted[i]))]);
}

function drawCoefficients() {
  const several = model.schema.outputs.length > 1;
  const largest = data.coefficients.filter((c) => c.effect !== 0).slice(0, several ? 9 : 14);
  if (largest.length === 0) return;
  const names = largest.map((c) => several ? [c.feature, `→ ${c.output}`] : [c.feature]);
  const bars = {data: largest.map((c) => c.effect), backgroundColor: largest.map((c) => c.effect > 0 ? BLUE : ORANGE), maxBarThickness: 28};
  const tooltip = {callbacks: {
    title: ([item]) => names[item.dataIndex],
    label: (item) => `coefficient ${figure(largest[item.dataIndex].value)}`,
  }};
  new Chart(canvas(panel("Largest coefficients", "Each times its feature's standard deviation.")), {
    type: "bar",
    data: {labels: names.map((lines) => lines.map((text) => shorten(text, 30))), datasets: [bars]},
    options: {
      indexAxis: "y",
      scales: {x: axis("effect on the score"), y: {grid: {display: false}, ticks: {autoSkip: false, font: {size: 10}}}},
      plugins: {legend: {display: false}, tooltip},
    },
  });
}

// One plot for each setting that varies, with the others as chosen, or else at their best.
function drawTenths(metric) {
  const series = (total) => metric.tenths.map((tenth, i) => ({x: i + 1, y: total(tenth) / tenth.exposure}));
  if (metric.tenths.length === 0) return;
  plot(panel(`Actual against expected: ${shorten(metric.target)}`, "Means for each unit of exposure, from the lowest predictions up."), [
    line("actual", series((tenth) => tenth.actual), BLUE, {pointRadius: 3}),
    line("expected", series((tenth) => tenth.expected), ORANGE),
  ], axis("tenth", {min: 1, max: 10}), axis(metric.target));
}

function drawPath() {
  if (!data.path) return;
  const {lambdas, lines} = data.path;
  const effects = lines.flatMap((one) => one.effects);
  const chosen = extent([0, ...effects]).map((y) => ({x: model.summary.lambda, y}));
  const series = lines.map((one, i) => i < PALETTE.length ?
    line(shorten(one.name), pairs(lambdas, one.effects), colour(i)) :
    line("", pairs(lambdas, one.effects), GREY, {borderWidth: 1, order: 5}));
  plot(panel("Lasso path", `The ${lines.length} coefficients that enter first, each times its feature's deviation. Dashes: chosen.`),
       [...series, guide(chosen)],
       axis("λ", {type: "logarithmic", reverse: true, min: lambdas.at(-1), max: lambdas[0], ticks: {maxTicksLimit: 6, callback: figure}}),
       axis("effect"));
}

function drawValidation() {
  const {candidates = [], metric} = model.summary.validation ?? {};
  const chosen = candidates.find((c) => c.chosen);
  const names = model.spec.features.automatic ? [] : (chosen?.settings ?? []).map(({name}) => name);
  const settings = Object.fromEntries([
    ["λ", (c) => c.lambda],
    ...names.map((name) => [name === "gaussians" ? "Gaussians" : name, (c) => c.settings[names.indexOf(name)].value]),
  ]);
  const sameFeatures = (c) => JSON.stringify(c.settings) === JSON.stringify(chosen.settings);
  for (const [name, setting] of Object.entries(settings)) {
    const best = new Map();
    for (const c of name === "λ" ? candidates.filter(sameFeatures) : candidates) {
      const known = best.get(setting(c));
      if (!known || c.chosen || (!known.chosen && c.validation_error < known.validation_error)) best.set(setting(c), c);
    }
    if (best.size < 2 && (name !== "λ" || candidates.length !== 1)) continue;
    const shown = [...best.values()].sort((a, b) => setting(a) - setting(b));
    const series = (error) => shown.map((c, x) => ({x, y: error(c)}));
    const band = {borderWidth: 0, backgroundColor: `${ORANGE}30`, order: 5};
    const [low, high] = extent(shown.flatMap((c) => [c.training_error, c.validation_error]));
    const logarithmic = low > 0 && high > 100 * low;
    const tick = (x) => shown[x] ? figure(setting(shown[x])) : "";
    plot(panel(`Training and validation error by ${name}`, "Large point: chosen. Band: ± one standard error."), [
      line("training", series((c) => c.training_error), BLUE, {pointRadius: 2}),
      line("validation", series((c) => c.validation_error), ORANGE, {pointRadius: shown.map((c) => c.chosen ? 7 : 2), clip: 8}),
      line("", series((c) => Math.max(logarithmic ? low : 0, c.validation_error - c.validation_spread)), ORANGE, band),
      line("", series((c) => c.validation_error + c.validation_spread), ORANGE, {...band, fill: "-1"}),
    ], axis(name, {min: 0, max: Math.max(1, shown.length - 1), ticks: {precision: 0, maxTicksLimit: 7, callback: tick}}),
       axis(title(metric), logarithmic ? {type: "logarithmic", ticks: {maxTicksLimit: 6, callback: figure}} : {}));
  }
}

drawHeader();
const plottedTargets = targets.slice(0, MOST_TARGETS);
if (data.grid) plottedTargets.forEach(data.grid.axes.length === 1 ? drawFittedCurve : drawFittedSurface);
if (metrics) {
  if (classes.length <= 4) drawConfusionMatrix();
  drawCurves("ROC", "roc_auc", "false positive rate", "true positive rate",
             (curve) => [{x: 0, y: 0}, ...pairs(curve.false_positive_rates, curve.true_positive_rates)], [guide(DIAGONAL)]);
  drawCurves("Precision and recall", "pr_auc", "recall", "precision",
             (curve) => pairs([0, ...curve.true_positive_rates], [curve.precisions[0], ...curve.precisions]), []);
  drawCalibration();
} else {
  plottedTargets.forEach(drawResiduals);
  result.evaluation.regression.slice(0, MOST_TARGETS).forEach(drawTenths);
}
if (data.effects) drawEffects(data.effects);
else drawCoefficients();
drawPath();
drawValidation();
drawAllMetrics();
if (metrics && classes.length > 4) drawConfusionMatrix();
if (metrics) drawClassTable();
document.body.dataset.drawn = "true";
