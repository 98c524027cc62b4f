// Every term of a version, alone or on one plot with another version's.
"use strict";

const EFFECTS_A_PAGE = 12;

// A plain number comes as three points around its mean. This draws its line over training's range.
function overWholeRange(effect, {range}) {
  const [{name, knots, labels}] = effect.axes;
  if (!range || knots.length !== 3 || labels.length !== 3 || effect.shares.length > 0) return effect;
  const outputs = effect.values.length / 3;
  const [first, , last] = [0, 1, 2].map((j) => effect.values.slice(j * outputs, (j + 1) * outputs));
  const at = (x) => first.map((value, k) => value + (last[k] - value) * (x - knots[0]) / (knots[2] - knots[0]));
  const wider = [range[0], knots[1], range[1]];
  return {...effect, axes: [{name, knots: wider, labels: wider.map(String)}], values: wider.flatMap(at)};
}

// The effects without the intercept.
function termsOf({schema}, effects) {
  const inputs = new Map(schema.inputs.map((input) => [input.name, input]));
  return effects.filter(({axes}) => axes.length > 0).map((effect) => overWholeRange(effect, inputs.get(effect.term) ?? {}));
}

const fetchTerms = async (model) => termsOf(model, await callAll("ListEffects", {model: pinnedName(model)}, "effects"));

// Versions share a constant between the intercept and the terms in different ways, so each term is
// measured from its mean. That of a plain number is the middle of its three points.
function centred(series) {
  const {values, shares} = series;
  const plainMean = shapeOf(series) === "curve" && values.length === 3 ? values[1] : 0;
  const mean = shares.length > 0 ? values.reduce((sum, value, j) => sum + value * shares[j], 0) : plainMean;
  return {...series, values: values.map((value) => value - mean)};
}

// The series that belong on one plot, with the terms of both versions first.
function matchTerms(sides, output) {
  const plots = new Map();
  for (const {model, terms, ink} of sides) {
    const {outputs} = model.schema;
    for (const effect of terms) {
      const key = JSON.stringify([effect.term, shapeOf(effect)]);
      if (!plots.has(key)) plots.set(key, []);
      plots.get(key).push(centred(seriesOf(effect, outputs.indexOf(output), outputs, `version ${model.version}`, ink)));
    }
  }
  const importance = (series) => Math.max(...series.map((one) => one.importance));
  return [...plots.values()].sort((a, b) => b.length - a.length || importance(b) - importance(a));
}

function drawCompared(series) {
  const note = (some) => `Importance ${some.map(({importance, label}) => `${figure(importance)} in ${label}`).join(", ")}.`;
  if (shapeOf(series[0]) === "pair") series.forEach((one) => drawEffect([one], note([one])));
  else drawEffect(series, note(series));
}

function pagedPanels(main, items, draw) {
  paged(main, items, EFFECTS_A_PAGE, (holder, some) => {
    addPanels(holder);
    some.forEach(draw);
  });
}

async function showEffects(main, model) {
  const [terms, versions] = await Promise.all([fetchTerms(model), fetchVersions(model.name)]);
  const {outputs} = model.schema;
  const controls = add(main, "div", [], "controls");
  const others = versions.filter(({version}) => version !== model.version).reverse().map(
      ({version, aliases}) => [version, `version ${version}${aliases.length > 0 ? ` (${firstFew(aliases, 2)})` : ""}`]);
  const against = others.length > 0 ? choice(controls, "Compare with", "with", [["", "no other version"], ...others]) : "";
  const other = against && (await call("GetModel", {model: `${model.name}@${against}`})).model;
  const shared = other ? outputs.filter((output) => other.schema.outputs.includes(output)) : outputs;
  if (shared.length === 0) return notice(main, "These versions predict different things", "They have no target or class in common.");
  const options = [...other ? [] : [["", "the strongest"]], ...shared.map((output) => [output, shorten(output, 40)])];
  const output = outputs.length > 1 ? choice(controls, "Score", "output", options) : outputs[0];

  if (other) {
    const plots = matchTerms([{model, terms, ink: BLUE}, {model: other, terms: await fetchTerms(other), ink: ORANGE}], output);
    const sameUnits = ["kind", "log_target"].every((key) => model.spec.loss?.[key] === other.spec.loss?.[key]);
    if (!sameUnits) add(main, "p", "These versions have different losses, so their scores may be in different units.", "warning");
    add(main, "p", "Each effect is measured from its mean over that version's training rows. Terms that only one version has come last.");
    return pagedPanels(main, plots, drawCompared);
  }
  add(main, "p", "A row's score is the intercept plus its effect in each term. The most important terms come first.");
  pagedPanels(main, terms, (effect) => {
    if (outputs.length === 1 || output === "") return drawEffects({outputs, effects: [effect]});
    drawEffect([seriesOf(effect, outputs.indexOf(output), outputs, output)], `Importance ${figure(effect.importance)}.`);
  });
}
