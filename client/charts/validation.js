// The charts of what validation compared.
"use strict";

// Automatic features compare the plain model with each order of terms. A candidate's settings count
// its terms of each kind, from the simplest on.
function drawAutomaticCandidates(shown, metric) {
  const kindOf = ({settings}) => settings.findLast(({value}) => value > 0)?.name ?? "plain";
  bars(panel("Error by kind of model", "Each may have the simpler terms too. Validation chose among them, and lower is better."),
       shown.map((c) => c.chosen ? [kindOf(c), "(chosen)"] : kindOf(c)), [
         {label: "training", data: shown.map((c) => c.training_error), backgroundColor: BLUE},
         {label: "validation", data: shown.map((c) => c.validation_error), backgroundColor: ORANGE},
       ], axis(title(metric), {ticks: {maxTicksLimit: 4}}));
}

// One plot for each setting that varies, with the others as chosen, or else at their best.
function drawValidation(model) {
  const {candidates = [], metric} = model.summary.validation ?? {};
  if (model.spec.features?.automatic && candidates.length > 1) return drawAutomaticCandidates(candidates, metric);
  const chosen = candidates.find((c) => c.chosen);
  const names = (chosen?.settings ?? []).map(({name}) => name);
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
    const toScale = name === "λ" && shown.length > 1 && shown[0].lambda > 0;
    const series = (error) => shown.map((c, i) => ({x: toScale ? c.lambda : i, y: error(c)}));
    const band = {borderWidth: 0, backgroundColor: `${ORANGE}30`, order: 5};
    const [low, high] = extent(shown.flatMap((c) => [c.training_error, c.validation_error]));
    const logarithmic = low > 0 && high > 100 * low;
    const tick = (x) => shown[x] ? figure(setting(shown[x])) : "";
    plot(panel(`Training and validation error by ${name}`, "Large point: chosen. Band: ± one standard error."), [
      line("training", series((c) => c.training_error), BLUE, {pointRadius: 2}),
      line("validation", series((c) => c.validation_error), ORANGE, {pointRadius: shown.map((c) => c.chosen ? 7 : 2), clip: 8}),
      line("", series((c) => Math.max(logarithmic ? low : 0, c.validation_error - c.validation_spread)), ORANGE, band),
      line("", series((c) => c.validation_error + c.validation_spread), ORANGE, {...band, fill: "-1"}),
    ], toScale ? logarithmicAxis("λ", shown.map(setting)) :
       axis(name, {min: 0, max: Math.max(1, shown.length - 1), ticks: {precision: 0, maxTicksLimit: 7, callback: tick}}),
       axis(title(metric), logarithmic ? {type: "logarithmic", ticks: {maxTicksLimit: 6, callback: (value) => figure(value)}} : {}));
  }
}
