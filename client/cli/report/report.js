// Draws the report from the JSON in the page, with the building blocks of client/charts.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const {model, result} = data;
const classes = model.schema.classes;
const targets = model.spec.targets;
const metrics = result.evaluation.classification;
const MOST_CLASSES = 100;
const MOST_TARGETS = 6;

// Counts and amounts are judged by their deviance, and by how well they are ranked.
const logLink = ["LOSS_POISSON", "LOSS_GAMMA", "LOSS_TWEEDIE", "LOSS_NEGATIVE_BINOMIAL"]
  .includes(model.spec.loss.kind);

// What is left of a figure after twelve places of its unit is rounding.
for (const headline of data.headlines) {
  const mae = data.headlines.find(({metric, target}) => metric === "mae" && target === headline.target);
  const unit = {r2: 1, deviance_explained: 1, mean_bias: mae?.model}[headline.metric] ?? 0;
  for (const side of ["model", "baseline"]) {
    if (headline[side] && Math.abs(headline[side]) < 1e-12 * unit) headline[side] = 0;
  }
}

function drawHeader() {
  document.title = `${model.name}@${model.version}`;
  const penalty = model.spec.features.automatic ? "automatic features" : penaltyText(model);
  add(document.body, "h1", document.title);
  add(document.body, "p", `Predicts ${targets.join(", ")}: ${data.method}, ${penalty}. ` +
      `Trained on ${count(model.summary.rows)} rows and evaluated on ${count(result.evaluation.rows)}.`);
  if (data.rule) add(document.body, "p", `Rule: ${data.rule}.`);
  for (const warning of data.warnings) add(document.body, "p", warning, "warning");
  const regression = logLink ? ["deviance", "deviance_explained", "gini"] : ["r2", "rmse", "mae"];
  const shown = targets.length > 1 ? [logLink ? "deviance_explained" : "r2"] :
    metrics ? ["accuracy", "log_loss", "macro_f1", "roc_auc", "pr_auc"] : regression;
  const tiles = add(document.body, "div", "", "tiles");
  for (const headline of data.headlines.filter((h) => shown.includes(h.metric) && h.model !== null).slice(0, 12)) {
    tile(tiles, headlineName(headline), figure(headline.model), headline.baseline === null ? "" : `baseline ${figure(headline.baseline)}`);
  }
  add(document.body, "main", [], "panels");
}

function drawSegments() {
  const figuresOf = ({evaluation}) => evaluation.classification ?? evaluation.regression[0] ?? {};
  const names = (metrics ? ["accuracy", "log_loss", "roc_auc"] : logLink ? ["deviance", "mean_bias"] : ["rmse", "mae", "mean_bias"])
      .filter((name) => result.segments.some((segment) => name in figuresOf(segment)));
  list(panel("Segments", targets.length > 1 ? `For ${shorten(targets[0])}. The largest come first.` : "The largest come first.", true),
       ["segment", "rows", ...names.map(title)],
       result.segments.map((segment) => [segment.missing ? "(missing)" : segment.value, count(segment.evaluation.rows),
                                         ...names.map((name) => figure(figuresOf(segment)[name]))]));
}

function headlineName({metric, target}) {
  return target ? `${title(metric)} of ${target}` : title(metric);
}

function drawAllMetrics() {
  list(panel("All metrics", "The baseline is the best constant in training."), ["", "model", "baseline"],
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
  // Where most targets are 0, single rows form only stripes, and the tenths say more.
  if (logLink && 2 * points.filter(({y}) => y === 0).length > points.length) return;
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
  const series = {data: largest.map((c) => c.effect), backgroundColor: largest.map((c) => c.effect > 0 ? ORANGE : BLUE)};
  const tooltip = {callbacks: {
    title: ([item]) => names[item.dataIndex],
    label: (item) => `coefficient ${figure(largest[item.dataIndex].value)}`,
  }};
  bars(panel("Largest coefficients", "Each times its feature's standard deviation."),
       names.map((lines) => lines.map((text) => shorten(text, 24))), [series], axis("effect on the score"), tooltip);
}

function drawTenths({target, tenths}) {
  if (tenths.length === 0) return;
  const series = (total) => tenths.map((tenth, i) => ({x: i + 1, y: tenth[total] / tenth.exposure}));
  const exposure = model.spec.exposure_column;
  plot(panel(`Actual against expected: ${shorten(target)}`, "The rows in ten parts, from the lowest predictions up."), [
    line("actual", series("actual"), BLUE, {pointRadius: 3}),
    line("expected", series("expected"), ORANGE),
  ], axis("tenth", {min: 1, max: 10, ticks: {stepSize: 1}}), axis(exposure ? `${target} / ${exposure}` : `mean ${target}`));
}

function drawLorenzCurve({target, tenths}) {
  const shares = (total) => {
    const sums = tenths.reduce((sofar, tenth) => [...sofar, sofar.at(-1) + tenth[total]], [0]);
    return sums.map((sum) => sum / sums.at(-1));
  };
  if (!tenths.some(({actual}) => actual > 0)) return;
  plot(panel(`Lorenz curve: ${shorten(target)}`, "The further below the diagonal, the better the ranking."),
       [line("", pairs(shares("exposure"), shares("actual")), BLUE, {pointRadius: 3}), guide(DIAGONAL)],
       shareAxis(`share of ${model.spec.exposure_column || "the rows"}, lowest predictions first`), shareAxis(`share of ${target}`));
}

function drawPath() {
  if (!data.path) return;
  const {lambdas, lines} = data.path;
  const effects = lines.flatMap((one) => one.effects);
  const chosen = extent([0, ...effects]).map((y) => ({x: model.summary.lambda, y}));
  const series = lines.map((one, i) => i < PALETTE.length ?
    line(shorten(one.name), pairs(lambdas, one.effects), colour(i)) :
    line("", pairs(lambdas, one.effects), GREY, {borderWidth: 1, order: 5}));
  const section = panel("Lasso path", `The ${lines.length} coefficients that enter first, each times its feature's deviation. Dashes: the chosen λ.`, true);
  plot(section, [...series, guide(chosen)], logarithmicAxis("λ", lambdas, {reverse: true}), axis("effect on the score"));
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
  const regressions = result.evaluation.regression.slice(0, MOST_TARGETS);
  if (!logLink) plottedTargets.forEach(drawResiduals);
  regressions.forEach(drawTenths);
  if (logLink) regressions.forEach(drawLorenzCurve);
  if (logLink) plottedTargets.forEach(drawResiduals);
}
const terms = data.effects && termsOf(model, data.effects.effects);
if (terms) drawEffects(terms, model.schema.outputs, scaleFor(model, terms));
else drawCoefficients();
if (result.segments.length > 0) drawSegments();
drawValidation(model);
drawPath();
drawAllMetrics();
if (metrics && classes.length > 4) drawConfusionMatrix();
if (metrics) drawClassTable();
document.body.dataset.drawn = "true";
