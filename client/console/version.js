// The frame around one version's screens.
"use strict";

const pinnedName = ({name, version}) => `${name}@${version}`;

// Each is [text, show(main, model), whether the version has it].
const tabsOf = (model) => new Map(Object.entries({
  "": ["Overview", showOverview, true],
  "effects": ["Effects", showEffects, true],
  "edits": ["Edits", showEdits, model.edits.length > 0],
  "ratings": ["Rating table", showRatingTable, hasRatingTable(model)],
  "scorecard": ["Scorecard", showScorecard, hasScorecard(model)],
  "coefficients": ["Coefficients", showCoefficients, true],
  "drift": ["Drift", showDrift, true],
  "predict": ["Try a row", showPredict, true],
  "file": ["Predict a file", showFilePredictions, mayTrain()],
}).filter(([, [, , has]]) => has));

function dossierButton(model) {
  const made = button("Download the dossier", async () => {
    made.parentNode.querySelector(".error")?.remove();
    try {
      saveFile(`${model.name}-${model.version}.html`, await callAll("GetDossier", {model: pinnedName(model)}, "pieces"));
    } catch (error) {
      if (error.name !== "AbortError") drawError(made.parentNode, error.message);
    }
  });
  return made;
}

// `version` is a number or an alias.
async function showVersion(main, name, version, tab) {
  const {model} = await call("GetModel", {model: `${name}@${version}`});
  const screens = tabsOf(model);
  if (!screens.has(tab)) throw new CallError("not_found", "This version has no such page.");
  if (screens.has("file")) carryDropsTo(addressOf(name, version, "file"));
  const {spec, summary} = model;
  const loss = spec.loss?.kind ? ` with the ${enumWords(spec.loss.kind)} loss` : "";
  const rows = Number(summary.rows) > 0 ? `, from ${counted(summary.rows, "row")}` : "";
  heading(main, pinnedName(model), `Predicts ${firstFew(spec.targets)}${loss}${rows}.`, [...model.aliases.slice(0, 8).map((alias) => badge(alias)), dossierButton(model)]);
  const tabs = Object.assign(add(main, "nav", [], "tabs"), {ariaLabel: "Screens of this version"});
  for (const [key, [text]] of screens) {
    const one = tabs.appendChild(link(text, key ? addressOf(name, version, key) : addressOf(name, version)));
    one.id = `tab-${key}`;
    if (key === tab) one.ariaCurrent = "page";
  }
  await screens.get(tab)[1](main, model);
}
