// Every term of a version, alone or on one plot with another version's.
"use strict";

const EFFECTS_A_PAGE = 12;

const fetchTerms = async (model) => termsOf(model, await callAll("ListEffects", {model: pinnedName(model)}, "effects"));

// A term with its axes in the order of their names, so that a:b and b:a are one term.
const inNameOrder = (series) =>
  withAxesInOrder(series, series.axes.map((_, a) => a).sort((a, b) => series.axes[a].name < series.axes[b].name ? -1 : 1));

// Whether two versions score the opposite ones of the same two classes.
const areMirrored = ({schema: a}, {schema: b}) =>
  a.classes.length === 2 && JSON.stringify(a.classes) === JSON.stringify(b.classes) && a.outputs[0] !== b.outputs[0];

// The series that belong on one plot, with the terms of both versions first.
function matchTerms(sides, output) {
  const plots = new Map();
  for (const {model, terms, ink} of sides) {
    const {outputs} = model.schema;
    const sign = outputs.includes(output) ? 1 : -1;
    for (const effect of terms) {
      const series = inNameOrder(seriesOf(effect, Math.max(0, outputs.indexOf(output)), outputs, `version ${model.version}`, ink));
      const key = JSON.stringify([series.axes.map(({name}) => name), shapeOf(effect)]);
      if (!plots.has(key)) plots.set(key, []);
      plots.get(key).push({...series, output, values: series.values.map((value) => sign * value)});
    }
  }
  const importance = (series) => Math.max(...series.map((one) => one.importance));
  return [...plots.values()].sort((a, b) => b.length - a.length || importance(b) - importance(a));
}

function drawCompared(series, scale) {
  const note = (some) => `Importance ${some.map(({importance, label}) => `${figure(importance)} in ${label}`).join(", ")}.`;
  if (shapeOf(series[0]) !== "map") return drawEffect(series, scale, note(series));
  const largest = Math.max(...series.map(largestSeen));
  series.forEach((one) => drawEffect([{...one, largest}], scale, note([one])));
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
  if (parameter("with") !== against) add(main, "p", `There is no other version ${shorten(parameter("with"))} to compare with.`, "warning");
  const other = against && (await call("GetModel", {model: `${model.name}@${against}`})).model;
  const shared = other && !areMirrored(model, other) ? outputs.filter((output) => other.schema.outputs.includes(output)) : outputs;
  if (shared.length === 0) return notice(main, "These versions predict different things", "They have no target or class in common.");
  const options = [...other ? [] : [["", "the strongest"]], ...shared.map((output) => [output, shorten(output, 40)])];
  const output = outputs.length > 1 ? choice(controls, "Score", "output", options) : outputs[0];
  const scale = scaleFor(model, terms);

  if (other) {
    const plots = matchTerms([{model, terms, ink: BLUE}, {model: other, terms: await fetchTerms(other), ink: ORANGE}], output);
    const sameUnits = [1, 2].every((effect) => scale.change(effect) === scaleOf(other).change(effect));
    if (!sameUnits) add(main, "p", "These versions' scores are in different units, so the charts show each as it is.", "warning");
    add(main, "p", "Each effect is measured from its mean over that version's training rows. Terms that only one version has come last.");
    const raw = {subject: () => "score", change: signed, tick: signed};
    return pagedPanels(main, plots, (series) => drawCompared(series, sameUnits ? scale : raw));
  }
  add(main, "p", `Each chart shows the change in the ${scale.subject(output)}, from the average row and with all else the same. The most important terms come first.`);
  pagedPanels(main, terms, (effect) => {
    if (outputs.length === 1 || output === "") return drawEffects([effect], outputs, scale);
    drawEffect([seriesOf(effect, outputs.indexOf(output), outputs, output)], scale, `Importance ${figure(effect.importance)}.`);
  });
}
