// One model: its versions, their validation figures and its aliases.
"use strict";

async function fetchVersions(name) {
  const versions = await callAll("ListModels", {name}, "models");
  if (versions.length === 0) throw new CallError("not_found", `There is no model named ${name}.`);
  return versions;
}

function drawVersions(versions) {
  const row = (one) => [
    link(`Version ${one.version}`, addressOf(one.name, one.version)), one.aliases.slice(0, 8).map((alias) => badge(alias)),
    timeOf(one.create_time), count(one.rows), validationText(one), trafficText([one]), driftSign([one]),
  ];
  paged(panel("Versions", "", true), [...versions].reverse(), 15, (holder, some) =>
    table(holder, ["Version", "Aliases", "Trained", "#Training rows", "Validation", "#Recent rows", "Drift"], some.map(row)));
}

// Only the versions that share the newest one's metric and targets can be on one scale.
function drawValidationByVersion(versions) {
  const validated = versions.filter(({validation}) => validation);
  const kind = ({validation, targets}) => JSON.stringify([validation.metric, targets]);
  const shown = validated.filter((one) => kind(one) === kind(validated.at(-1))).slice(-60);
  if (shown.length < 2) return;
  const point = ({version, validation: {error, spread}}, sign) => ({x: Number(version), y: error + sign * spread});
  const numbers = shown.map(({version}) => Number(version));
  const ticks = {precision: 0, includeBounds: false};
  plot(panel("Validation error by version", "Lines: ± one standard error. Each version was validated on its own rows."), [
    dots("", shown.map((one) => point(one, 0)), BLUE, {pointRadius: 5}),
    ...shown.map((one) => line("", [point(one, -1), point(one, 1)], `${BLUE}88`)),
  ], axis("version", {min: numbers[0] - 0.5, max: numbers.at(-1) + 0.5, ticks}), axis(title(shown[0].validation.metric)));
}

async function showModel(main, name) {
  const versions = await fetchVersions(name);
  const [aliases, moves, {log}] = await Promise.all([
    callAll("ListAliases", {name}, "aliases"), call("ListAliasMoves", {name, all_changes: true}), callIfAllowed("GetLog", {name}),
  ]);
  markCandidate(versions, aliases);
  const {targets, task} = leadingVersion(versions);
  heading(main, name, `Predicts ${firstFew(targets)}, by ${enumWords(task)}.`);
  addPanels(main).classList.add("fitted");
  drawVersions(versions);
  drawValidationByVersion(versions);
  if (log) drawLiveError(log);
  drawAliases(aliases, versions);
  for (const alias of aliases.filter(({shadow}) => shadow)) drawShadow(name, alias, task);
  drawHistory(moves, versions);
}
