// A version's rating table or scorecard.
"use strict";

const MOST_RATINGS = 50_000;
const POINT_SCALE = [["points", "Points", "600"], ["odds", "at odds of", "50"], ["doubling", "Points that double the odds", "20"]];

const hasScorecard = ({schema}) => schema.classes.length === 2 && schema.has_probabilities;
const hasRatingTable = (model) => model.spec.targets.length === 1 && scaleOf(model).isLogarithmic;

// Draws the table with a menu of its terms. `columns` are [name, cell(rating)], and empty ones are left out.
async function drawRatings(main, controls, request, {heading: name, note, columns}) {
  const {ratings, next_page_token} = await call("GetRatingTable", {...request, page_size: MOST_RATINGS});
  const terms = [...new Set(ratings.slice(1).map(({column}) => column))];
  const term = choice(controls, "Term", "term", [["", "all"], ...terms.map((one) => [one, shorten(one, 40)])]);
  const shown = ratings.filter(({column}, i) => term === "" || i === 0 || column === term);
  const filled = [
    ["Term", ({column}) => shorten(column, 60)],
    ["Level", ({level, further_levels}) => [level, ...further_levels].map((one) => shorten(one, 60)).join(" · ")],
    ...columns, ["How to read it", ({column, reading}, above) => column === above?.column && reading === above.reading ? "" : reading],
  ].filter(([, cell]) => shown.some((rating) => cell(rating) !== ""));
  const cut = next_page_token ? ` These are the first ${count(ratings.length)} entries, and linserve show lists them all.` : "";
  addPanels(main);
  paged(panel(name, note + cut, true), shown, 50, (holder, some) =>
    table(holder, filled.map(([header]) => header), some.map((rating, i) => filled.map(([, cell]) => cell(rating, some[i - 1])))));
}

function showRatingTable(main, model) {
  // What is not known comes as the text NaN.
  const known = (value) => typeof value === "number" ? figure(value, 5) : "";
  return drawRatings(main, add(main, "div", [], "controls"), {model: pinnedName(model)}, {
    heading: "Rating table", note: "A prediction is the base times the row's relativity in each term.",
    columns: [
      ["#Relativity", ({relativity}) => known(relativity)],
      ["#95% interval", ({lower, upper}) => known(lower) && known(upper) && span(lower, upper)],
      ["#Exposure", ({exposure}) => known(exposure)], ["#Total of the target", ({claims}) => known(claims)],
    ],
  });
}

async function showScorecard(main, model) {
  const form = add(main, "form", [], "controls");
  const fields = POINT_SCALE.map(([id, text, usual]) => {
    const field = Object.assign(element("input"), {id, type: "number", step: "any", required: true, value: parameter(id) || usual});
    add(form, "label", [text, field]);
    return field;
  });
  add(form, "button", "Rescale").id = "rescale";
  form.onsubmit = (event) => {
    event.preventDefault();
    fields.forEach(({id, value}) => setParameter(id, value));
    showScreen();
  };
  const scale = Object.fromEntries(fields.map(({id, value}) => [id, Number(value)]));
  const against = `${shorten(model.spec.targets[0])} = ${shorten(model.spec.loss?.positive_class ?? model.schema.classes[1])}`;
  await drawRatings(main, form, {model: pinnedName(model), scale}, {
    heading: "Scorecard",
    note: `A row's score is the base plus its points in each term. ${scale.points} points mean odds of ${scale.odds} to 1 against ${against}, ` +
      `and ${scale.doubling} more double those odds.`,
    columns: [["#Points", ({points = 0}) => points.toFixed(2)]],
  }).catch((error) => {
    if (error.code !== "invalid_argument") throw error;
    drawError(main, error.message);
  });
}
