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
    add(section, "div", figure(values[t]), "answer");
    add(section, "p", target + (lower ? `. Its ${percent(INTERVAL_LEVEL)} interval is ${figure(lower[t])} to ${figure(upper[t])}.` : ""));
  });
}

function drawReasons({reasons = [], reason_values, labels}, {schema: {outputs}}) {
  const given = reasons.map((name, i) => [name, reason_values[i]]).filter(([name]) => name !== "");
  if (given.length === 0) return;
  const most = largestSize(reason_values);
  const output = outputs.length > 1 ? labels[0] : outputs[0];
  ranking(panel("Reasons", `What each adds to the score of ${shorten(output)}.`),
          given.map(([name, value]) => [shorten(name, 40), signedBar(value, most)]));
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
  results.ariaBusy = true;
  try {
    const row = fields.map((field) => [field.input, cellOf(field)]);
    const {options, reply} = await askAbout(model, row);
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
    add(results, "p", error.message, "error").role = "alert";
  }
  results.ariaBusy = false;
  if (results.getBoundingClientRect().top > innerHeight - 200 || results.getBoundingClientRect().top < 0) results.scrollIntoView();
}

async function showPredict(main, model) {
  const fields = fieldsOf(model.schema, await fetchTerms(model));
  const halves = add(main, "div", [], "halves");
  const form = add(add(halves, "section"), "form");
  add(form, "h2", "A row");
  add(form, "p", "It starts with usual values. An empty field is a missing cell.");
  drawFields(form, fields);
  add(form, "button", "Predict", "primary");
  const results = Object.assign(add(halves, "div"), {id: "results", ariaLive: "polite"});
  notice(results, "No prediction yet", "Change any field, and press Predict. The row does not count as traffic.");
  form.onsubmit = (event) => {
    event.preventDefault();
    answerRow(results, model, fields);
  };
}
