// A model's live error by day, and how its shadows differ from what it serves.
"use strict";

const DAY = 864e5;

function drawLiveError({days, rows, labelled_rows, dropped_rows, running}) {
  const dropped = Number(dropped_rows) > 0 ? ` ${counted(dropped_rows, "row")} could not be logged.` : "";
  const state = `The log is ${running ? "running" : "stopped"}. It holds ${counted(rows, "row")}, and ${count(labelled_rows)} of them have a label.`;
  const section = panel("Live error by day", state + dropped);
  // Only the days that share the newest one's metric can be on one scale.
  const judged = days.filter(({error}) => error !== undefined);
  const shown = judged.filter(({metric}) => metric === judged.at(-1).metric);
  if (shown.length === 0) return add(section, "p", "The error appears here once some rows have their labels.", "nothing");
  const times = shown.map(({day}) => Date.parse(day) / DAY);
  const points = (field) => pairs(times, shown.map((one) => one[field] ?? null));
  const ticks = {precision: 0, maxTicksLimit: 4, maxRotation: 0, includeBounds: false, callback: (day) => new Date(day * DAY).toISOString().slice(0, 10)};
  const chart = plot(section, [
    line("live", points("error"), BLUE, {pointRadius: 3}), line("validation", points("validation_error"), ORANGE, {pointRadius: 2, borderDash: [4, 4]}),
  ].filter(({data}) => data.length > 0), axis("day in UTC", {min: times[0] - 0.5, max: times.at(-1) + 0.5, ticks}), axis(title(shown[0].metric), {beginAtZero: true}));
  const describe = (i) => {
    const {day, version, metric, error, validation_error, rows: all, labelled_rows: labelled} = shown[i];
    const [live, expected] = figures(validation_error === undefined ? [error] : [error, validation_error]);
    return [`${day}, version ${version}`, `${title(metric)} ${live}${expected ? `, against ${expected} in validation` : ""}`,
            `${percent(labelled / all)} of ${counted(all, "row")} labelled`];
  };
  makeReadable(chart, {points: shown.length, describe, start: shown.length - 1});
}

function drawShadow(name, {alias, target: {version, shadow_version}, shadow}, task) {
  const classifies = task === "TASK_CLASSIFICATION";
  const distance = classifies ? (share) => `${percent(share)} of the probability` : figure;
  const section = panel(`The shadow of ${alias}`, [`Version ${shadow_version} scores the rows that version ${version} serves. `,
                                                   link("Compare their effects", `${addressOf(name, version, "effects")}?with=${shadow_version}`)]);
  definitions(section, [
    ["Scored", counted(shadow.rows, "row")],
    [classifies ? "Another class" : "More than a tenth apart", percent(shadow.disagreements / Math.max(1, shadow.rows))],
    ["Mean distance", distance(shadow.mean_distance)], ["Largest distance", distance(shadow.max_distance)],
    ["Skipped", counted(shadow.skipped_rows, "row")], ["Could not be scored", counted(shadow.failed_rows, "row")],
  ]);
}
