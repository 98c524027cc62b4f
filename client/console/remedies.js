// The settings of a call under /csv, and the refusals that offer them. A setting is [name, value].
"use strict";

// Gives {all, add(settings, replaced)}, where `replaced` names those to take out first. The list
// shows each setting with a way to take it back, and has a field for any other. changed()
// follows what the user does to it.
function drawSettings(parent, command, example, changed) {
  const all = [];
  const chips = add(parent, "div", [], "controls settings");
  const field = Object.assign(element("input"), {id: "setting", placeholder: example, autocomplete: "off", spellcheck: false});
  const draw = () => chips.replaceChildren(...all.map(([name, value], i) => {
    const text = value === "" ? name : `${name} = ${shorten(value, 60)}`;
    return Object.assign(button(`${text} ✕`, () => {
      all.splice(i, 1);
      draw();
      summary.focus();
      changed();
    }), {ariaLabel: `Remove ${text}`});
  }));
  const addAll = (settings, replaced) => {
    all.splice(0, all.length, ...all.filter(([name]) => name !== replaced));
    all.push(...settings.filter(([name, value]) => !all.some((known) => known[0] === name && known[1] === value)));
    draw();
  };
  const summary = element("summary", "Add a setting");
  const form = element("form", [element("label", [`A flag of linserve ${command}`, field]), element("button", "Add")], "controls");
  add(parent, "details", [summary, form]);
  form.onsubmit = (event) => {
    event.preventDefault();
    const [, name, value] = field.value.trim().match(/^-*([\w-]+)[\s=]*(.*)$/s) ?? [];
    if (!name) return;
    field.value = "";
    addAll([[name, value]]);
    changed();
  };
  return {all, add: addAll};
}

// The control for a value that the server leaves to the user. `takes` is such as COL or dmy|mdy|ymd.
function valueControl({name, takes}, columns) {
  const choices = /^[a-z-]+(\|[a-z-]+)+$/.test(takes) ? takes.split("|") : takes === "COL" ? columns : [];
  const control = choices.length > 0 ? element("select", ["", ...choices].map((one) => new Option(shorten(one, 60), one))) :
    Object.assign(element("input"), {placeholder: takes, autocomplete: "off", spellcheck: false});
  return Object.assign(control, {required: true, ariaLabel: name});
}

function remedyItem(advice, parameter, columns, settle) {
  if (!parameter) return element("li", advice);
  const {name, takes, values} = parameter;
  const control = takes !== "" && values.length === 0 ? [valueControl(parameter, columns)] : [];
  const text = values.length > 0 ? `Set ${name} = ${firstFew(values, 3)}` : `Set ${name}`;
  const form = element("form", [element("span", advice), ...control, element("button", text)], "controls");
  form.onsubmit = (event) => {
    event.preventDefault();
    // A second try at a value, such as an encoding, takes the place of the first.
    const replaced = control.length > 0 && takes !== "COL" ? name : undefined;
    settle((values.length > 0 ? values : [control[0]?.value ?? ""]).map((value) => [name, value]), replaced);
  };
  return element("li", form);
}

// Each fault's cause, with its remedies. settle(settings, replaced) carries out one of those that
// applies(field) admits.
function drawRefusal(parent, {message, details = []}, {settle, columns = [], applies = () => true}) {
  const box = Object.assign(add(parent, "div", [], "refusal"), {tabIndex: -1});
  if (details.length === 0) drawError(box, message);
  for (const {debug: {cause, remedies = []}, parameters = []} of details) {
    drawError(box, cause);
    add(box, "ul", remedies.map(({advice, field = ""}, r) => remedyItem(advice, applies(field) && parameters[r], columns, settle)));
  }
  box.focus();
}
