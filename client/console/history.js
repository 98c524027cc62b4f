// A model's aliases, and who has changed what.
"use strict";

const CAUSES = {
  train: "training", import: "import", set: "set", rollback: "rollback", delete: "version deleted", prune: "version pruned",
  protect: "protected", unprotect: "protection ended",
  "start log": "log started", "stop log": "log stopped", forget: "ids forgotten", "erase log": "log erased",
};

// A version that has since been deleted gets no link.
function targetText(target, versions) {
  if (!target) return faint("deleted");
  const [{name}] = versions;
  const to = (number) => versions.some(({version}) => version === number) ?
    link(`version ${number}`, addressOf(name, number)) : `version ${number}`;
  const split = target.candidate_version ? [`, and ${percent(target.candidate_share)} to `, to(target.candidate_version)] : [];
  return [to(target.version), ...split, ...target.shadow_version ? [", shadowed by ", to(target.shadow_version)] : []];
}

function evidenceText({model, metric, model_error, candidate_error, rows = 0, verdict}) {
  const against = model ? ` against ${figure(model_error)} of ${model}` : "";
  const text = `${title(metric)} ${figure(candidate_error)}${against}, on ${counted(rows, "row")}`;
  return verdict ? [badge(enumWords(verdict), verdict === "VERDICT_BETTER" ? "good" : ""), text] : text;
}

function drawAliases(aliases, versions) {
  const section = panel("Aliases", "Callers name an alias. The bare name means default.");
  if (aliases.length === 0) return add(section, "p", "This model has none, so callers must name a version.", "nothing");
  const row = ({alias, target, is_protected}) => [is_protected ? [`${alias} `, badge("protected")] : alias, targetText(target, versions)];
  paged(section, aliases, 10, (holder, some) =>
    table(holder, ["Alias", "Points to"], some.map(row)), "aliases");
}

function drawHistory({moves = [], next_page_token}, versions) {
  const cut = next_page_token ? ` These are the last ${count(moves.length)}, and linserve history lists them all.` : "";
  const section = panel("History", `The newest change is first.${cut}`, true);
  if (moves.length === 0) return add(section, "p", "No change is recorded.", "nothing");
  const row = ({move_time, alias = "", target, cause, evidence, who = "", reason = ""}) => [
    timeOf(move_time), alias, alias || target ? targetText(target, versions) : "",
    evidence ? "promotion" : CAUSES[enumWords(cause, 2)] ?? "", evidence ? evidenceText(evidence) : "", who, reason,
  ];
  paged(section, moves, 15, (holder, some) =>
    table(holder, ["Time", "Alias", "Version", "Cause", "Evidence", "Who", "Reason"], some.map(row)), "moves");
}
