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

function drawDriftHeadlines(main, drift, scale) {
  const tiles = add(main, "div", [], "tiles");
  tile(tiles, "Recent rows", count(drift.rows), drift.start_time ? ["since ", timeOf(drift.start_time)] : "");
  tile(tiles, "Columns that drifted", count(drift.columns.filter(({drifted}) => drifted).length), `of ${count(drift.columns.length)}`);
  tile(tiles, `Shift in the ${scale.subject(drift.output)}`, scale.change(drift.score_shift),
       `one standard deviation in training is ${scale.change(drift.score_deviation)}`);
  if (drift.expected_accuracy !== undefined) {
    tile(tiles, "Accuracy to expect", percent(drift.expected_accuracy), `${percent(drift.baseline_expected_accuracy)} in training`);
  }
}

const driftBadge = ({drifted}) => drifted ? badge("drifted", "bad") : badge("steady", "good");

function drawDriftedColumns(holder, columns, most, scale, output) {
  const share = (value) => value > 0 ? percent(value) : "";
  const missing = (one) => one.missing > 0 || one.baseline_missing > 0 ? [`${percent(one.missing)} `, faint(`was ${percent(one.baseline_missing)}`)] : "";
  addPanels(holder);
  table(panel("Columns", `Those that drifted come first, and then those that moved the ${scale.subject(output)} most. PSI is the size of the change in a histogram.`, true),
        ["Column", "Verdict", "Shift", "#PSI", "#p-value", "#Out of range", "#Unseen", "#Missing"],
        columns.map((one) => [shorten(one.column, 60), driftBadge(one), signedBar(one.score_shift, most, scale.change), figure(one.psi),
                              one.p_value < 1e-4 ? "< 0.0001" : figure(one.p_value), share(one.out_of_range), share(one.unseen), missing(one)]));
  addPanels(holder);
  for (const one of columns.filter(({bins}) => bins.length > 0)) {
    drawShares(panel(shorten(one.column, 60), [driftBadge(one), `${effectText(scale, one.score_shift, output)}.`]), one.bins);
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
  const {drift} = await callIfAllowed("GetDrift", {model: pinnedName(model), minutes});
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
  const scale = scaleOf(model);
  drawDriftHeadlines(main, drift, scale);
  const most = largestSize(drift.columns.map(({score_shift}) => score_shift));
  paged(main, [true, false].flatMap((verdict) => drift.columns.filter(({drifted = false}) => drifted === verdict)), 11, (holder, some) => {
    drawDriftedColumns(holder, some, most, scale, drift.output);
    if (drift.prediction_bins.length > 0) drawShares(panel("Predictions", `PSI ${figure(drift.prediction_psi)}.`), drift.prediction_bins);
  });
}
