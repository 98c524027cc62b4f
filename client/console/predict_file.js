// From a file to its predictions.
"use strict";

// Other remedies are for training again.
const changesReading = (field) => field.startsWith("file.options.") || field === "inputs.missing_markers";

function showFilePredictions(main, model) {
  const section = add(main, "section");
  add(section, "p", `The file needs the columns ${firstFew(model.schema.inputs.map(({name}) => name), 12)}. ` +
      "Its predictions come as a CSV file, in the order of its rows. They do not count as traffic.");
  let file;
  drawDropZone(section, "A CSV file of rows to predict", (given) => {
    file = given;
    predict();
  });
  const settings = drawSettings(section, "predict", "such as keep=id", () => file && predict());
  const outcome = add(section, "div");
  const run = fileWorker(outcome);
  const predict = () => run(async (progress) => {
    const name = `${stemOf(file.name)}-predictions.csv`;
    const {body, header} = await postFile(`${pinnedName(model)}/predict`, settings.all, file, progress);
    drawWarnings(outcome, JSON.parse(header("Linserve-Warnings") ?? "[]").map((message) => ({message})));
    const download = outcome.appendChild(button("Download the predictions", () => saveFile(name, [body])));
    download.className = "primary";
    download.focus();
  }, (error) => drawRefusal(outcome, error, {applies: changesReading, settle: (...remedy) => {
    settings.add(...remedy);
    predict();
  }}));
}
