// A form with a field for each input of a schema. A field is {input, text, levels}.
"use strict";

const MOST_SUGGESTIONS = 200;

const typeOf = ({input}) => enumWords(input.type, 2);

// The commonest level, or the value in the middle of the training rows.
function typicalText({axes: [{labels, knots}], shares}) {
  if (knots.length === 0) return labels[shares.indexOf(extent(shares)[1])] ?? "";
  let below = 0;
  const middle = shares.length > 0 ? shares.findIndex((share) => (below += share) >= 0.5) : Math.floor(knots.length / 2);
  const label = labels[middle] ?? "";
  return Number.isNaN(Number(label)) ? label : String(Number(Number(label).toPrecision(4)));
}

// The effects know each column's levels and usual values, so the form starts as a typical row.
function fieldsOf({inputs, roles}, effects) {
  const tables = new Map();
  for (const effect of effects.filter(({axes}) => axes.length === 1)) {
    if (!tables.has(effect.term) || shapeOf(effect) === "curve") tables.set(effect.term, effect);
  }
  const given = new Map(roles.map(({name, role}) => [name, {COLUMN_ROLE_EXPOSURE: "1", COLUMN_ROLE_OFFSET: "0"}[role]]));
  return inputs.map((input) => {
    const field = {input, text: given.get(input.name) ?? "", levels: []};
    const effect = tables.get(input.name);
    const category = typeOf(field) === "category";
    if (effect && (category || shapeOf(effect) === "curve")) field.text = typicalText(effect).replace(/^\(missing\)$/, "");
    if (effect && category) {
      const {axes: [{labels}], shares} = effect;
      field.levels = labels.map((_, j) => j).sort((a, b) => shares[b] - shares[a]).slice(0, MOST_SUGGESTIONS)
          .map((j) => labels[j]).filter((level) => level !== "(missing)");
    }
    if (field.text === "" && input.range?.length === 2) field.text = String(Number(((input.range[0] + input.range[1]) / 2).toPrecision(4)));
    return field;
  });
}

function hintOf(field) {
  const {range, level_count = 0, sparse, width, time_zone} = field.input;
  switch (typeOf(field)) {
    case "number": return range?.length === 2 ? `${figure(range[0])} to ${figure(range[1])}` : "a number";
    case "category": return counted(level_count, "level");
    case "timestamp": return time_zone ? `such as 2024-03-01T09:30, in ${time_zone}` : "such as 2024-03-01T09:30:00Z";
    case "vector": return sparse ? `INDEX:VALUE pairs, from 0 to ${count(width - 1)}` : `${counted(width, "number")}, parted by commas`;
    default: return "text";
  }
}

function drawField(holder, field, i) {
  const long = ["text", "vector"].includes(typeOf(field));
  const control = Object.assign(element(long ? "textarea" : "input"), {value: field.text, autocomplete: "off", spellcheck: false});
  control.oninput = () => field.text = control.value;
  add(holder, "label", [element("span", [element("b", field.input.name), faint(hintOf(field))]), control], long ? "wide" : "");
  if (field.levels.length === 0) return;
  add(holder, "datalist", field.levels.map((level) => new Option("", level))).id = `levels-${i}`;
  control.setAttribute("list", `levels-${i}`);
  // A browser suggests only what matches the field, so it is emptied while the list is open.
  control.onpointerdown = () => {
    if (document.activeElement !== control) [control.placeholder, control.value] = [field.text, ""];
  };
  control.onblur = () => [control.placeholder, control.value] = ["", field.text];
}

function drawFields(form, fields) {
  paged(form, fields, 60, (holder, some) => {
    holder.className = "fields";
    some.forEach((field, i) => drawField(holder, field, i));
  });
}

function numberIn(text, {name}) {
  if (text.trim() !== "" && Number.isFinite(Number(text))) return Number(text);
  throw new CallError("invalid_argument", `In ${name}, "${shorten(text)}" is not a number.`);
}

// A number, a text, a list, a sparse {width, indices, values}, or null for a missing cell. The
// server reads whatever else was typed for a number, since it may be a marker of a missing cell.
function cellOf(field) {
  const {input, text} = field;
  const words = text.split(/[\s,[\]]+/).filter((word) => word !== "");
  if (input.sparse) {
    const entries = words.map((word) => word.split(":")).map(([index, value = ""]) => [numberIn(index, input), numberIn(value, input)]);
    return {width: input.width, indices: entries.map(([index]) => index), values: entries.map(([, value]) => value)};
  }
  if (text.trim() === "") return null;
  if (typeOf(field) === "vector") return words.map((word) => numberIn(word, input));
  return typeOf(field) === "number" && Number.isFinite(Number(text)) ? Number(text) : text;
}
