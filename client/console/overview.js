// A version's summary, warnings, strongest effects and validation.
"use strict";

const OVERVIEW_EFFECTS = 6;

function drawHeadlines(main, {schema, summary}) {
  const tiles = add(main, "div", [], "tiles");
  const chosen = summary.validation?.candidates?.find((one) => one.chosen);
  if (chosen) {
    tile(tiles, `Validation ${title(summary.validation.metric)}`, figure(chosen.validation_error), `± ${figure(chosen.validation_spread)}`);
  }
  const metrics = ["accuracy", "log_loss", "r2", "rmse", "mse", "deviance"].filter((name) => name in summary.training_metrics);
  for (const name of metrics.slice(0, 2)) tile(tiles, `Training ${title(name)}`, figure(summary.training_metrics[name]));
  tile(tiles, "Features", count(schema.feature_count), `from ${counted(schema.inputs.length, "column")}`);
}

function drawFacts({spec, schema, summary, tags, like, updated_from, edits, combined_from, create_time}) {
  const types = [...new Set(schema.inputs.map(({type}) => type))];
  const method = enumWords(summary.validation?.method, 2);
  const facts = [
    ["Trained", timeOf(create_time)],
    ["Trained like", like && versionLink(like)],
    ["Update of", updated_from && versionLink(updated_from)],
    ["Edit of", edits.length > 0 && versionLink(edits.at(-1).source)],
    ["Product of", combined_from.flatMap((source, i) => [i > 0 ? " × " : "", versionLink(source)])],
    ["Effects change the", scaleOf({spec, schema}).subject()],
    ["Classes", firstFew(schema.classes)],
    ["Penalty", combined_from.length === 0 && (summary.terms ? "one for each term" : penaltyText({spec, summary}))],
    ["Rule", spec.decision?.threshold !== undefined && `${shorten(schema.outputs[0])} from a probability of ${percent(spec.decision.threshold)}`],
    ["Validation", method === "k fold" ? `${summary.validation.folds} folds` : method],
    ["Solver", summary.solver && `${summary.solver}, ${summary.converged ? "converged" : "not converged"}, ${figure(summary.fit_seconds)} s`],
    ...types.map((type) => [`${enumWords(type, 2)} inputs`, firstFew(schema.inputs.filter((input) => input.type === type).map(nameInZone))]),
    ...schema.roles.map(({name, role}) => [enumWords(role, 2), name]).slice(0, 12),
    ["Tags", Object.entries(tags).map(([key, value]) => element("div", `${key} = ${value}`))],
  ];
  definitions(panel("Summary", ""), facts.filter(([, text]) => text && text.length !== 0));
}

function drawImportances(effects) {
  const most = largestSize(effects.map(({importance}) => importance));
  const section = panel("Strongest terms", "By the standard deviation of what each adds.");
  definitions(section, effects.map(({term, importance}) => [shorten(term, 44), bar(importance / most, figure(importance))]), "ranking tall");
}

async function showOverview(main, model) {
  const reply = await call("ListEffects", {model: pinnedName(model), page_size: 9});
  const strongest = termsOf(model, reply.effects);
  // The picture of a formula also needs its columns' own curves.
  const terms = strongest.slice(0, OVERVIEW_EFFECTS).some(({formula}) => formula) ? (await fetchTerms(model)).slice(0, strongest.length) : strongest;
  drawHeadlines(main, model);
  const isNew = lastTrained?.digest === model.digest && pinnedName(lastTrained) === pinnedName(model);
  if (isNew) {
    add(main, "p", ["This version is stored. To get its predictions, drop a file of rows on this page, or ",
                    link("pick one", addressOf(model.name, model.version, "file")), "."], "hint");
  }
  drawWarnings(main, (isNew ? lastTrained : model).warnings);
  if (model.summary.curve_gain) {
    add(main, "p", `Curves would remove about ${Math.round(100 * model.summary.curve_gain)}% of the loss. Try --features auto.`, "hint");
  }
  addPanels(main).classList.add("fitted");
  drawFacts(model);
  if (terms.length > 1) drawImportances(terms);
  drawValidation(model);
  if (terms.length === 0) return;
  add(main, "div", [element("h2", "What the model has learnt"), link("All effects", addressOf(model.name, model.version, "effects"))], "divider");
  addPanels(main);
  drawEffects(terms.slice(0, OVERVIEW_EFFECTS), model.schema.outputs, scaleFor(model, terms));
}
