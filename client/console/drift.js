// A version's recent traffic against its training rows.
"use strict";

const DRIFT_SPANS = [["", "all that is kept"], ["360", "the last six hours"], ["60", "the last hour"]];

function drawShares(section, bins) {
  const shown = bins.filter((bin) => bin.share > 0 || bin.baseline_share > 0);
  bars(section, shown.map(({label}) => shorten(label, 24)), [
    {label: "training", data: shown.map((bin) => 100 * bin.baseline_share), backgroundColor: GREY},
    {label: "recent", data: shown.map((bin) => 100 * bin.share), backgroundColor: BLUE},
  ], axis("% of the rows"), {callbacks: {title: ([item]) => shown[item.dataIndex].label}});
}

function drawDriftHeadlines(main, drift, {schema}) {
  const tiles = add(main, "div", [], "tiles");
  tile(tiles, "Recent rows", count(drift.rows), drift.start_time ? ["since ", timeOf(drift.start_time)] : "");
  tile(tiles, "Columns that drifted", count(drift.columns.filter(({drifted}) => drifted).length), `of ${count(drift.columns.length)}`);
  const score = schema.outputs.length > 1 ? `the score of ${shorten(drift.output ?? "")}` : "the score";
  tile(tiles, `Shift of ${score}`, signed(drift.score_shift), `its deviation in training is ${figure(drift.score_deviation)}`);
  if (drift.expected_accuracy !== undefined) {
    tile(tiles, "Accuracy to expect", percent(drift.expected_accuracy), `${percent(drift.baseline_expected_accuracy)} in training`);
  }
}

const driftBadge = ({drifted}) => drifted ? badge("drifted", "bad") : badge("steady", "good");

function drawDriftedColumns(holder, columns, most) {
  const share = (value) => value > 0 ? percent(value) : "";
  const missing = (one) => one.missing > 0 || one.baseline_missing > 0 ? [`${percent(one.missing)} `, faint(`was ${percent(one.baseline_missing)}`)] : "";
  addPanels(holder);
  table(panel("Columns", "Ranked by how far each moved the mean score. PSI is the size of the change in its histogram.", true),
        ["Column", "Verdict", "Shift of the score", "#PSI", "#p-value", "#Out of range", "#Unseen", "#Missing"],
        columns.map((one) => [shorten(one.column, 60), driftBadge(one), signedBar(one.score_shift, most), figure(one.psi),
                              one.p_value < 1e-4 ? "< 0.0001" : figure(one.p_value), share(one.out_of_range), share(one.unseen), missing(one)]));
  addPanels(holder);
  for (const one of columns.filter(({bins}) => bins.length > 0)) {
    drawShares(panel(shorten(one.column, 60), [driftBadge(one), `It moved the score by ${signed(one.score_shift)}.`]), one.bins);
  }
}

async function showDrift(main, model) {
  if (!model.summary.has_drift_baseline) {
    return notice(main, "This version has no baseline for drift",
                  "Versions from the first release, from Spark or from another library have none. Train it again on this server to get one.");
  }
  const controls = add(main, "div", [], "controls");
  const minutes = Number(choice(controls, "Traffic of", "minutes", DRIFT_SPANS));
  controls.append(Object.assign(button("Refresh", () => showScreen()), {id: "refresh"}));
  const {drift} = await call("GetDrift", {model: pinnedName(model), minutes}).catch((error) => {
    if (error.code === "permission_denied") return {};
    throw error;
  });
  if (!drift) return notice(main, "This token may not see traffic", "Drift tells of other callers' rows, so it needs the role monitor.");
  if (drift.uncounted_rows) {
    add(main, "p", `The server had no room to count ${counted(drift.uncounted_rows, "row")} of this version.`, "warning");
    if (Number(drift.rows) === 0) return;
  }
  if (Number(drift.rows) === 0) {
    return notice(main, "This version has no recent traffic", "Drift appears here once it has predicted some rows. To check a file instead:",
                  `linserve drift ${pinnedName(model)} FILE`);
  }
  if (drift.too_few_rows) {
    return notice(main, "Too few rows to say", `This version has lately predicted only ${counted(drift.rows, "row")}.`);
  }
  drawDriftHeadlines(main, drift, model);
  const most = largestSize(drift.columns.map(({score_shift}) => score_shift));
  paged(main, drift.columns, 11, (holder, some) => {
    drawDriftedColumns(holder, some, most);
    if (drift.prediction_bins.length > 0) drawShares(panel("Predictions", `PSI ${figure(drift.prediction_psi)}.`), drift.prediction_bins);
  });
}
