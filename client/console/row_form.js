// A form with a field for each input of a schema. A field is {input, text, levels}.
"use strict";

const MOST_SUGGESTIONS = 200;

const typeOf = ({input}) => enumWords(input.type, 2);

// The usual value of a number, which is a whole one where the ends of its range are.
function usualNumber(value, {range = []}) {
  const whole = range.length === 2 && range.every(Number.isInteger);
  return String(whole ? Math.round(value) : Number(value.toPrecision(digitsFor([value, ...range], 4))));
}

// `effect` is the column's own term, if it has one.
function usualText(input, role, effect) {
  const [least, most] = input.range?.length === 2 ? input.range : [];
  const type = typeOf({input});
  const label = effect && (type === "category" || shapeOf(effect) === "curve") ? effect.axes[0].labels[typicalSlot(effect)] ?? "" : "";
  if (type === "timestamp") return label || new Date().toISOString().slice(0, 10);
  if (type !== "number") return label === "(missing)" ? "" : label;
  const neutral = {COLUMN_ROLE_EXPOSURE: 1, COLUMN_ROLE_OFFSET: 0}[role];
  if (neutral !== undefined && !(neutral < least || neutral > most)) return String(neutral);
  if (label !== "") return usualNumber(Number(label), input);
  return least === undefined ? "" : usualNumber((least + most) / 2, input);
}

// The effects know each column's levels and usual values, so the form starts as a typical row.
function fieldsOf({inputs, roles}, effects) {
  const tables = new Map();
  for (const effect of effects.filter(({axes}) => axes.length === 1)) {
    if (!tables.has(effect.term) || shapeOf(effect) === "curve") tables.set(effect.term, effect);
  }
  const given = new Map(roles.map(({name, role}) => [name, role]));
  return inputs.map((input) => {
    const effect = tables.get(input.name);
    const field = {input, text: usualText(input, given.get(input.name), effect), levels: []};
    if (effect && typeOf(field) === "category") {
      const {axes: [{labels}], shares} = effect;
      field.levels = labels.map((_, j) => j).sort((a, b) => shares[b] - shares[a]).slice(0, MOST_SUGGESTIONS)
          .map((j) => labels[j]).filter((level) => level !== "(missing)");
    }
    return field;
  });
}

// What was typed for a model stays until the tab is closed, whichever version or screen is shown.
const rowKey = (name) => `linserve-row:${name}`;

function recallRow(name, fields) {
  const typed = new Map(JSON.parse(sessionStorage.getItem(rowKey(name)) ?? "[]"));
  for (const field of fields) field.text = typed.get(field.input.name) ?? field.text;
}

function keepRow(name, {input, text}) {
  const typed = new Map(JSON.parse(sessionStorage.getItem(rowKey(name)) ?? "[]")).set(input.name, text);
  sessionStorage.setItem(rowKey(name), JSON.stringify([...typed]));
}

function hintOf(field) {
  const {range, level_count = 0, sparse, width, time_zone} = field.input;
  switch (typeOf(field)) {
    case "number": return range?.length === 2 ? span(...range) : "a number";
    case "category": return counted(level_count, "level");
    case "timestamp": return time_zone ? `such as 2024-03-01T09:30, in ${time_zone}` : "such as 2024-03-01T09:30:00Z";
    case "vector": return sparse ? `INDEX:VALUE pairs, from 0 to ${count(width - 1)}` : `${counted(width, "number")}, parted by commas`;
    default: return "text";
  }
}

// The row that is sent is always the one that the controls show. changed(field) follows each edit.
function drawField(holder, field, i, changed) {
  const long = ["text", "vector"].includes(typeOf(field)) || [field.text, ...field.levels].some((text) => /[\r\n]/.test(text));
  const control = Object.assign(element(long ? "textarea" : "input"), {value: field.text, autocomplete: "off", spellcheck: false});
  field.control = control;
  control.oninput = () => {
    field.text = control.value;
    changed(field);
  };
  const cell = add(holder, "div", [], long ? "field wide" : "field");
  add(cell, "label", [element("span", [element("b", field.input.name), faint(hintOf(field))]), control]);
  if (field.levels.length === 0) return;
  add(cell, "datalist", field.levels.map((level) => new Option("", level))).id = `levels-${i}`;
  control.setAttribute("list", `levels-${i}`);
  // A browser suggests only the levels that match the field, so a list beside it has them all.
  const picker = add(cell, "select", field.levels.map((level) => new Option(shorten(level, 60), level)));
  Object.assign(picker, {selectedIndex: -1, ariaLabel: `Levels of ${field.input.name}`, tabIndex: -1});
  picker.onchange = () => {
    field.text = control.value = picker.value;
    picker.selectedIndex = -1;
    changed(field);
  };
}

function drawFields(form, fields, changed) {
  paged(form, fields, 60, (holder, some) => {
    holder.className = "fields";
    some.forEach((field, i) => drawField(holder, field, i, changed));
  });
}

// JavaScript would also take 0x10 and 0b11, which the server does not.
const isNumber = (text) => /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) && Number.isFinite(Number(text));

function numberIn(text, {name}) {
  if (isNumber(text)) return Number(text);
  throw new CallError("invalid_argument", `column '${name}': "${shorten(text)}" is not a number.`);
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
  return typeOf(field) === "number" && isNumber(text) ? Number(text) : text;
}
