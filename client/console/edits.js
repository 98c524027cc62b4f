// An edited version beside its source.
"use strict";

// A link to NAME@3. The server blanks a name that is outside the token's scope.
const versionLink = (pinned) => pinned ? link(pinned, addressOf(...pinned.split("@"))) : faint("a model that this token may not see");

function drawEdit(edit, e, {schema}, scale) {
  const section = panel(["Edit of ", versionLink(edit.source)], "", true);
  const [before, after] = figures([edit.error_before, edit.error_after], 4);
  definitions(section, [
    ["When", timeOf(edit.create_time)], ["Who", edit.author], ["Reason", edit.reason],
    [title(edit.metric), `${before} before and ${after} after, on ${counted(edit.rows, "row")}`],
    ["Dropped terms", firstFew(edit.dropped_terms, 50)],
    ["Changed effects", count(edit.change_count) + (edit.changes.length < edit.change_count ? `, of which the first ${count(edit.changes.length)} are listed` : "")],
  ].filter(([, text]) => text));
  if (edit.changes.length === 0) return;
  const row = ({term, slots, output, before: old, after: now}) => [
    shorten(term, 60), slots.length > 0 ? slots.map((slot) => shorten(slot, 60)).join(" · ") : "",
    ...figures([old, now], 4), effectText(scale, now - old, schema.outputs.length > 1 ? output : ""),
  ];
  paged(section, edit.changes, 15, (holder, some) => table(holder, ["Term", "Level", "#Before", "#After", "Change"], some.map(row)), `edit${e}`);
}

// The version that the last edit began from, if it is still here. After an import, another may have its name.
async function fetchSource({edits, data_fingerprint}) {
  const {source} = edits.at(-1);
  const {model} = source ? await callUnless("not_found", "GetModel", {model: source}) : {};
  return model?.data_fingerprint === data_fingerprint && model?.edits.length === edits.length - 1 ? model : undefined;
}

async function showEdits(main, model) {
  const source = await fetchSource(model);
  addPanels(main);
  [...model.edits.entries()].reverse().forEach(([e, edit]) => drawEdit(edit, e, model, scaleOf(model)));
  if (!source) return add(main, "p", "The source of the last edit is not on this server, so its effects cannot be drawn.", "nothing");
  const [terms, earlier] = await Promise.all([model, source].map(fetchTerms));
  const {changes, change_count, dropped_terms} = model.edits.at(-1);
  const touched = new Set([...dropped_terms, ...changes.map(({term}) => term)]);
  const own = (all) => all.filter(({term}) => touched.has(term) || changes.length < change_count);
  const output = changes[0]?.output || model.schema.outputs[0];
  const plots = matchTerms([{model, terms: own(terms), ink: BLUE}, {model: source, terms: own(earlier), ink: ORANGE}], output);
  add(main, "div", [element("h2", "The last edit beside its source")], "divider");
  add(main, "p", "Each effect is measured from its own mean, so a change at one level moves the others the other way.");
  pagedPanels(main, plots, (series) => drawCompared(series, scaleFor(source, earlier)));
}
