// Type a row, and see the answer and its reasons.
"use strict";

const REASONS = 8;
const INTERVAL_LEVEL = 0.9;
const MOST_ANSWERS = 8;

function drawAnswer({labels, classes, probabilities = [], targets, values, lower, upper}) {
  const section = panel("Prediction", "");
  if (labels) {
    add(section, "div", labels[0], "answer");
    const likeliest = probabilities.map((p, k) => [classes[k], p]).sort((a, b) => b[1] - a[1]).slice(0, MOST_ANSWERS);
    return ranking(section, likeliest.map(([label, p]) => [label, bar(p, p < 1e-4 ? "< 0.01%" : percent(p))]));
  }
  targets.slice(0, MOST_ANSWERS).forEach((target, t) => {
    const [value, ...ends] = figures([values[t], ...lower ? [lower[t], upper[t]] : []], 5);
    add(section, "div", value, "answer");
    add(section, "p", shorten(target, 200) + (lower ? `. Its ${percent(INTERVAL_LEVEL)} interval is ${ends.join(" to ")}.` : ""));
  });
}

// An exposure scales the prediction and explains nothing, and a billionth of the strongest reason is rounding.
function drawReasons({reasons = [], reason_values = [], labels}, model) {
  const {outputs, roles} = model.schema;
  const exposures = roles.filter(({role}) => role === "COLUMN_ROLE_EXPOSURE").map(({name}) => name);
  const all = reasons.map((name, i) => [name, reason_values[i]]).filter(([name]) => name !== "" && !exposures.includes(name));
  const most = largestSize(all.map(([, value]) => value));
  const given = all.filter(([, value]) => Math.abs(value) > 1e-9 * most);
  if (given.length === 0) return;
  const scale = scaleOf(model);
  ranking(panel("Reasons", `How each changes the ${scale.subject(outputs.length > 1 ? labels[0] : "")}, from the average row.`),
          given.map(([name, value]) => [shorten(name, 40), signedBar(value, most, scale.change)]));
}

// Not every regression has intervals, and only asking tells.
async function askAbout(model, row) {
  const ask = async (options) => ({options, reply: await call("Predict", predictRequest(model, row, options))});
  const options = model.spec.targets.length === 1 ? {reasons: REASONS} : {};
  if (model.schema.classes.length > 0) return ask(options);
  return ask({...options, interval_level: INTERVAL_LEVEL}).catch((error) => {
    if (!["failed_precondition", "invalid_argument"].includes(error.code)) throw error;
    return ask(options);
  });
}

async function answerRow(results, model, fields) {
  const typed = () => JSON.stringify(fields.map(({text}) => text));
  const asked = typed();
  results.ariaBusy = true;
  try {
    const row = fields.map((field) => [field.input, cellOf(field)]);
    const {options, reply} = await askAbout(model, row);
    if (typed() !== asked) return results.ariaBusy = false;
    clear(results);
    drawWarnings(results, reply.warnings);
    addPanels(results).classList.add("stacked");
    drawAnswer(reply);
    drawReasons(reply, model);
    drawSnippet("With curl", curlSnippet(predictRequest(model, row, options)));
    drawSnippet("With Python", pythonSnippet(model, row, options));
  } catch (error) {
    if (error.name === "AbortError") return;
    if (error.code === "unauthenticated") return showScreen();
    clear(results);
    drawError(results, error.message);
    for (const {control, input} of fields) control?.setAttribute("aria-invalid", error.message.includes(`column '${input.name}'`));
  }
  results.ariaBusy = false;
  if (results.getBoundingClientRect().top > innerHeight - 200 || results.getBoundingClientRect().top < 0) results.scrollIntoView();
}

async function showPredict(main, model) {
  const fields = fieldsOf(model.schema, await fetchTerms(model));
  recallRow(model.name, fields);
  const halves = add(main, "div", [], "halves");
  const form = add(add(halves, "section"), "form");
  add(form, "h2", "A row");
  add(form, "p", "It starts with usual values. An empty field is a missing cell.");
  drawFields(form, fields, (field) => {
    field.control.ariaInvalid = false;
    if (!results.querySelector(".notice")) {
      clear(results);
      notice(results, "The row has changed", "Press Predict for its answer.");
    }
    keepRow(model.name, field);
  });
  add(form, "button", "Predict", "primary");
  const results = Object.assign(add(halves, "div"), {id: "results", ariaLive: "polite"});
  notice(results, "No prediction yet", "Change any field, and press Predict. The row does not count as traffic.");
  form.onsubmit = (event) => {
    event.preventDefault();
    answerRow(results, model, fields);
  };
}
