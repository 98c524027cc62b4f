// The frame around one version's screens.
"use strict";

const pinnedName = ({name, version}) => `${name}@${version}`;

const TABS = new Map([
  ["", ["Overview", showOverview]],
  ["effects", ["Effects", showEffects]],
  ["coefficients", ["Coefficients", showCoefficients]],
  ["drift", ["Drift", showDrift]],
  ["predict", ["Try a row", showPredict]],
]);

// `version` is a number or an alias.
async function showVersion(main, name, version, tab) {
  if (!TABS.has(tab)) throw new CallError("not_found", "The console has no such page.");
  const {model} = await call("GetModel", {model: `${name}@${version}`});
  const {spec, summary} = model;
  const loss = spec.loss?.kind ? ` with the ${enumWords(spec.loss.kind)} loss` : "";
  const rows = Number(summary.rows) > 0 ? `, from ${counted(summary.rows, "row")}` : "";
  heading(main, pinnedName(model), `Predicts ${firstFew(spec.targets)}${loss}${rows}.`, model.aliases.slice(0, 8).map((alias) => badge(alias)));
  const tabs = Object.assign(add(main, "nav", [], "tabs"), {ariaLabel: "Screens of this version"});
  for (const [key, [text]] of TABS) {
    const one = tabs.appendChild(link(text, key ? addressOf(name, version, key) : addressOf(name, version)));
    one.id = `tab-${key}`;
    if (key === tab) one.ariaCurrent = "page";
  }
  await TABS.get(tab)[1](main, model);
}
