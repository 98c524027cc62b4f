// Draws a version's dossier from the JSON in the page, with the building blocks of client/charts.
"use strict";

const [model, {effects}, {ratings}] = JSON.parse(document.getElementById("data").textContent);
const {spec, schema, summary} = model;
// A larger table would take many pages, so it opens on request.
const MOST_PRINTED_CELLS = 600;
const MOST_GRID_COLUMNS = 12;

const wordOf = (name, prefix) => name.slice(prefix.length).toLowerCase().replaceAll("_", " ");
const exact = (value) => typeof value === "number" ? figure(value, 6) : "";

function chapter(heading) {
  add(document.body, "h2", heading);
  return add(document.body, "section");
}

function facts(section, entries) {
  const table = add(section, "table", [], "list facts");
  for (const [name, text] of entries.filter(([, text]) => text)) add(table, "tr", [element("th", name), element("td", text)]);
}

function drawIdentity() {
  document.title = `${model.name}@${model.version}`;
  add(document.body, "h1", `Dossier of ${document.title}`);
  const link = spec.loss.link.endsWith("UNSPECIFIED") ? "" : `, ${wordOf(spec.loss.link, "LINK_KIND_")} link`;
  const fitted = model.combined_from.length === 0;
  facts(chapter("The model"), [
    ["Predicts", spec.targets.join(", ")],
    ["Classes", schema.classes.join(", ") + (spec.loss.positive_class ? ` (positive: ${spec.loss.positive_class})` : "")],
    ["Loss", wordOf(spec.loss.kind, "LOSS_") + link + (spec.loss.log_target ? ", log target" : "")],
    ["Penalty", fitted && (spec.features.automatic ? "one for each automatic term" : penaltyText(model))],
    ["Product of", model.combined_from.join(" and ")],
    ["Update of", model.updated_from],
    ["Trained like", model.like],
    ["Created", model.create_time],
    ["Digest", model.digest],
    ...Object.entries(model.tags).map(([key, value]) => [`Tag ${key}`, value]),
  ]);
}

function drawData() {
  const section = chapter("Data");
  facts(section, [
    ["Training rows", Number(summary.rows) > 0 && count(summary.rows)],
    ["Fingerprint", model.data_fingerprint],
    ...schema.roles.map(({name, role}) => [`Role: ${wordOf(role, "COLUMN_ROLE_")}`, name]),
    ["Left out", spec.inputs.drop.join(", ")],
  ]);
  list(section, ["input", "type", "values"], schema.inputs.map((input) => [
    nameInZone(input), wordOf(input.type, "COLUMN_TYPE_"),
    input.range.length === 2 ? span(...input.range) : input.level_count > 0 ? `${count(input.level_count)} levels` : "",
  ]));
}

function drawEvidence() {
  const chosen = summary.validation?.candidates.find((candidate) => candidate.chosen);
  const controls = spec.control_columns.length > 0 ? ", with the controls" : "";
  facts(chapter("Validation"), [
    chosen ? [`Held-out ${title(summary.validation.metric)}`, `${figure(chosen.validation_error, 4)} ± ${figure(chosen.validation_spread, 2)}${controls}`] :
      ["Held-out error", model.edits.length > 0 ? "That of the fit does not hold after an edit." : "Nothing was validated."],
    ["Method", chosen && `${wordOf(summary.validation.method, "VALIDATION_METHOD_")}, folds: ${summary.validation.folds}`],
    ...Object.entries(summary.training_metrics).map(([name, value]) => [`Training ${title(name)}`, figure(value, 4)]),
    ["Solver", `${summary.solver}${summary.converged ? "" : " (not converged)"}`],
    ["Standard errors", summary.standard_errors],
  ]);
  add(document.body, "div", [], "panels");
  drawValidation(model);
}

function drawConstraints() {
  const {increasing, decreasing, no_interact, max_terms, max_order} = spec.features;
  const entries = [
    ["Increasing", increasing.join(", ")],
    ["Decreasing", decreasing.join(", ")],
    ["Controls", spec.control_columns.join(", ")],
    ["Kept out of interactions", no_interact.join(", ")],
    ["Most terms", max_terms],
    ["Most columns in a term", max_order],
  ];
  const section = chapter("Constraints");
  if (entries.some(([, text]) => text)) facts(section, entries);
  else add(section, "p", "None.");
}

function drawEdits() {
  const section = chapter("Edits");
  if (model.edits.length === 0) add(section, "p", "None.");
  for (const edit of model.edits) {
    add(section, "h2", `Edit of ${edit.source}`);
    facts(section, [
      ["When", edit.create_time],
      ["By", edit.author],
      ["Reason", edit.reason],
      ["Dropped terms", edit.dropped_terms.join(", ")],
      ["Changed effects", count(edit.change_count)],
      ["The intercept moved by", edit.intercept_shifts.map(exact).join(", ")],
      [title(edit.metric), `${exact(edit.error_before)} before and ${exact(edit.error_after)} after, on ${count(edit.rows)} rows`],
      ["Their fingerprint", edit.data_fingerprint],
    ]);
    if (edit.changes.length === 0) continue;
    list(section, ["term", "value", "output", "before", "after"],
         edit.changes.map(({term, slots, output, before, after}) => [term, slots.join(", "), output, exact(before), exact(after)]));
  }
}

function drawWarnings() {
  const section = chapter("Warnings");
  if (model.warnings.length === 0) add(section, "p", "None.");
  for (const {message} of model.warnings) add(section, "p", message, "warning");
}

// A row for each slot of all axes but the last, and a column for each of that one's.
function drawGrid(section, {axes, values}, text) {
  const outputs = schema.outputs.length;
  const across = axes.length > 1 ? axes.at(-1) : {name: "", labels: [""]};
  const down = axes.length > 1 ? axes.slice(0, -1) : axes;
  const names = down.reduce((rows, {labels}) => rows.flatMap((row) => labels.map((label) => [...row, label])), [[]]);
  const columns = across.labels.flatMap((label) => schema.outputs.map((output) => [label, outputs > 1 || !label ? output : ""].join(" ").trim()));
  const corner = down.map(({name}) => name).join(", ") + (across.name ? ` \\ ${across.name}` : "");
  for (let first = 0; first < columns.length; first += MOST_GRID_COLUMNS) {
    const end = Math.min(first + MOST_GRID_COLUMNS, columns.length);
    list(section, [corner, ...columns.slice(first, end)],
         names.map((name, row) => [name.join(", "), ...values.slice(row * columns.length + first, row * columns.length + end).map(text)]));
    section.lastChild.classList.add("grid");
  }
}

function drawTable(section, effect) {
  // A column may have both a line and a table. A line's table holds its missing cells too.
  const isLine = effect.axes[0].knots.length > 0 && effect.shares.length === 0;
  const labels = new Set(effect.axes[0].labels);
  const ofLine = ({reading}) => reading.includes("straight on");
  const own = ratings.filter((row) => row.column === effect.term && (ofLine(row) ? isLine : labels.has(row.level)));
  if (ratings.some((row) => ofLine(row) && `${row.column}=${row.level}` === effect.term)) {
    return add(section, "p", "It is part of the row (missing) in its column's table.");
  }
  if (own.length > 0) {
    const names = ["relativity", "lower", "upper", "exposure", "claims"].filter((name) => own.some((row) => exact(row[name])));
    for (const reading of new Set(own.map((row) => row.reading).filter(Boolean))) add(section, "p", `To read it: ${reading}.`);
    return list(section, [effect.term, ...names], own.map((row) => [row.level, ...names.map((name) => exact(row[name]))]));
  }
  const multiplies = ratings.length > 0;
  const between = effect.axes.some(({knots}) => knots.length > 0) ? ` ${multiplies ? "Its log" : "It"} is straight between the knots.` : "";
  add(section, "p", `What ${effect.deviations.length > 0 ? "one unit of each of its strongest features" : "it"} ` +
      `${multiplies ? "multiplies a prediction by" : "adds to the score"}.${between}`);
  drawGrid(section, effect, (value) => exact(multiplies ? Math.exp(value) : value));
}

function drawTerms() {
  const [intercept, ...tables] = effects;
  facts(chapter("Terms"), ratings.length > 0 ? [["Base", [exact(ratings[0].relativity), ratings[0].reading].filter(Boolean).join("; ")]] :
    schema.outputs.map((output, k) => [`Intercept of ${output}`, exact(intercept.values[k])]));
  add(document.body, "div", [], "panels");
  const terms = termsOf(model, tables);
  const scale = scaleFor(model, terms);
  terms.forEach((term, t) => {
    drawEffects([term], schema.outputs, scale);
    const section = document.body.lastChild.lastChild;
    if (tables[t].values.length <= MOST_PRINTED_CELLS) return drawTable(section, tables[t]);
    const details = add(section, "details", element("summary", `Its table has ${count(tables[t].values.length)} values`));
    details.addEventListener("toggle", () => drawTable(details, tables[t]), {once: true});
  });
}

// The spec without its unset fields.
function drawSpec() {
  const pruned = (value) => {
    if (typeof value !== "object" || Array.isArray(value)) return Array.isArray(value) ? value.map(pruned) : value;
    const isSet = (one) => one !== "" && one.length !== 0 && !String(one).endsWith("_UNSPECIFIED") && JSON.stringify(one) !== "{}";
    return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, pruned(one)]).filter(([, one]) => isSet(one)));
  };
  add(chapter("Resolved spec"), "pre", Object.entries(pruned(spec)).map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join("\n"));
}

drawIdentity();
drawData();
drawEvidence();
drawConstraints();
drawEdits();
drawWarnings();
drawTerms();
drawSpec();
document.body.dataset.drawn = "true";
