// From a file to a model.
"use strict";

// The server knows the header after its first megabyte, and a title before it is short.
const BYTES_FOR_COLUMNS = 4 << 20;
const PROGRESS_MILLISECONDS = 300;
const STAGES = {
  STAGE_QUEUED: "Waiting for other fits", STAGE_PREPARING: "Preparing the columns",
  STAGE_VALIDATING: "Comparing candidates", STAGE_FITTING: "Fitting all rows",
};

// The version that this page last trained. Its warnings include some that are not stored with it.
let lastTrained = null;

const modelNameFor = (fileName) => stemOf(fileName).replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "").slice(0, 128) || "model";

// Gives {target, name, query(settings), offer(columns)}.
function drawTrainingChoices(form) {
  const target = Object.assign(element("select"), {id: "target", required: true});
  const name = Object.assign(element("input"), {
    id: "name", required: true, autocomplete: "off", pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}",
    title: "Letters, digits, dots, dashes and underscores, starting with a letter or a digit",
  });
  const features = Object.assign(element("select", [
    new Option("Curves and interactions", "auto"), new Option("Curves only", "curves"), new Option("Straight lines", "plain"),
  ]), {id: "features"});
  const serve = Object.assign(element("input"), {id: "serve", type: "checkbox"});
  add(form, "div", [labelled("Column to predict", target), labelled("Name of the model", name), labelled("Effects", features)], "fields");
  add(form, "p", element("label", [serve, " If a model has this name already, serve the new version in its place"]));
  const boxes = element("div", [], "ticks");
  add(form, "details", [element("summary", "Leave columns out"), boxes]);
  const dropped = () => [...boxes.querySelectorAll(":checked")].map(({value}) => value);
  const offer = (columns) => {
    const [chosen, left] = [target.value, new Set(dropped())];
    target.replaceChildren(new Option("Pick one", ""));
    boxes.replaceChildren();
    for (const column of columns) {
      target.add(new Option(shorten(column, 80), column, false, column === chosen));
      add(boxes, "label", [Object.assign(element("input"), {type: "checkbox", value: column, checked: left.has(column)}), ` ${shorten(column, 40)}`]);
    }
  };
  const query = async (settings) => {
    const {models = []} = await callUnless("not_found", "ListModels", {name: name.value, page_size: 1});
    return [
      ["target", target.value], ...models.length > 0 && !serve.checked ? [["no-promote", ""]] : [],
      ...settings.some(([flag]) => flag === "features") ? [] : [["features", features.value]], ...settings,
      ...dropped().filter((column) => column !== target.value).map((column) => ["drop", column]),
    ];
  };
  return {target, name, query, offer};
}

// Until the signal ends it. Another replica may answer, and then knows no stage.
async function followTraining(id, {signal, report}) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, PROGRESS_MILLISECONDS));
    const {stage, fraction = 0} = await postFile("progress", [["id", id]], null, {signal}).then(jsonOf, () => ({}));
    if (stage) report(STAGES[stage] ?? "Training", fraction);
  }
}

async function trainOn(file, name, query, progress) {
  const id = [...crypto.getRandomValues(new Uint32Array(4))].map((word) => word.toString(16)).join("");
  followTraining(id, progress);
  lastTrained = restore(await jsonOf(await postFile(`${name}/train`, query, file, {...progress, headers: {"X-Request-Id": id}}))).model;
  location.hash = addressOf(lastTrained.name, lastTrained.version);
}

async function showTraining(main) {
  await call("ListModels", {page_size: 1});  // for the role
  if (!mayTrain()) throw new CallError("permission_denied", `Training needs the role train, and the token has ${callerRole}.`);
  heading(main, "Train a model", "The file needs a row for each example, and a column to predict. Leaving this page cancels the training.");
  const section = add(main, "section");
  let file;
  let columns = [];
  drawDropZone(section, "A CSV file to learn from", (given) => {
    if (!file || choices.name.value === modelNameFor(file.name)) choices.name.value = modelNameFor(given.name);
    file = given;
    advance(false).then(() => !outcome.hasChildNodes() && choices.target.focus());
  });
  const form = Object.assign(add(section, "form"), {id: "training", hidden: true});
  const choices = drawTrainingChoices(form);
  const settings = drawSettings(section, "train", "such as loss=poisson", () => file && advance(false));
  const start = Object.assign(add(section, "button", "Train", "primary"), {hidden: true});
  start.setAttribute("form", form.id);
  const outcome = add(section, "div");
  const run = fileWorker(outcome);

  // A setting may change what the columns are, so they are read again each time.
  const advance = (trains) => run(async (progress) => {
    ({columns} = await jsonOf(await postFile("columns", settings.all, file.slice(0, BYTES_FOR_COLUMNS), progress)));
    choices.offer(columns);
    form.hidden = start.hidden = false;
    if (trains && form.reportValidity()) await trainOn(file, choices.name.value, await choices.query(settings.all), progress);
  }, (error) => drawRefusal(outcome, error, {columns, settle: (...remedy) => {
    settings.add(...remedy);
    advance(trains);
  }}));
  form.onsubmit = (event) => {
    event.preventDefault();
    advance(true);
  };
}
