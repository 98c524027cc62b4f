// Makes the effects that the server lists ready to be drawn.
"use strict";

const sumOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const timeOfDays = (days) => new Date(Math.round(days * 86400) * 1000).toISOString().replace(".000Z", "Z");
const shortTime = (time) => time.replace("T00:00:00Z", "");

// Each slot as text. Levels stay as they are written, and knots get the digits that tell them apart.
function slotNames({labels, knots}) {
  if (knots.length === 0) return labels;
  if (Number.isNaN(Number(labels[0]))) return labels.map(shortTime);
  return [...figures(knots), ...labels.slice(knots.length)];
}

// Bins come as [-inf,3) and [3,inf). This names them in words, and gives the axis their `edges` as text.
function withBinsInWords(side, {type} = {}) {
  if (type === "COLUMN_TYPE_CATEGORY" || !side.labels[0].startsWith("[-inf,")) return side;
  const bins = side.labels.filter((label) => label.startsWith("["));
  if (bins.length < 2) return side;
  const numbers = bins.slice(1).map((label) => Number(label.slice(1, label.indexOf(","))));
  const edges = type === "COLUMN_TYPE_TIMESTAMP" ? numbers.map((days) => shortTime(timeOfDays(days))) : figures(numbers, 4);
  const between = edges.slice(1).map((edge, j) => `${edges[j]} to under ${edge}`);
  return {...side, edges, labels: [`under ${edges[0]}`, ...between, `${edges.at(-1)} and over`, ...side.labels.slice(bins.length)]};
}

// A plain number comes as three points around its mean. This draws its line over training's range.
function overWholeRange(effect, {range}) {
  const [{name, knots, labels}] = effect.axes;
  if (range?.length !== 2 || knots.length !== 3 || labels.length !== 3 || effect.shares.length > 0) return effect;
  const outputs = effect.values.length / 3;
  const [first, , last] = [0, 1, 2].map((j) => effect.values.slice(j * outputs, (j + 1) * outputs));
  const at = (x) => first.map((value, k) => value + (last[k] - value) * (x - knots[0]) / (knots[2] - knots[0]));
  const wider = [range[0], knots[1], range[1]];
  return {...effect, axes: [{name, knots: wider, labels: wider.map(String)}], values: wider.flatMap(at)};
}

// How many cells lie between two slots of an axis.
const strideOf = ({axes}, a) => axes.slice(a + 1).reduce((product, {labels}) => product * labels.length, 1);

// The effect with only some slots of axis `a`, which keeps(slot) picks.
function withSlots(effect, a, keeps) {
  const side = effect.axes[a];
  const stride = strideOf(effect, a);
  const cells = strideOf(effect, -1);
  const kept = (numbers) => numbers.filter((_, i) => keeps(Math.floor(Math.floor(i / (numbers.length / cells)) / stride) % side.labels.length));
  const [labels, knots] = [side.labels, side.knots].map((slots) => slots.filter((_, slot) => keeps(slot)));
  return {...effect, axes: effect.axes.map((one, b) => b === a ? {...side, labels, knots} : one),
          values: kept(effect.values), errors: kept(effect.errors), shares: kept(effect.shares)};
}

// The share of the training rows in each slot of axis `a`.
function sharesAlong(effect, a) {
  const sums = effect.axes[a].labels.map(() => 0);
  const stride = strideOf(effect, a);
  effect.shares.forEach((share, cell) => sums[Math.floor(cell / stride) % sums.length] += share);
  return sums;
}

// An automatic term may go on to far knots at either end of an axis, where training had no rows. The
// picture keeps to the rows, and the axis notes in `goesOnTo` where the term ends.
function withinRows(effect, a) {
  const {knots} = effect.axes[a];
  const seen = sharesAlong(effect, a).slice(0, knots.length).map((share) => share >= 1e-9);
  const [first, last] = [seen.indexOf(true), seen.lastIndexOf(true)];
  if (first === last) return effect;
  const names = slotNames(effect.axes[a]);
  const trimmed = withSlots(effect, a, (slot) => slot >= first && (slot <= last || slot >= knots.length));
  trimmed.axes[a].goesOnTo = [0, knots.length - 1].filter((slot) => !seen[slot]).map((slot) => names[slot]);
  return trimmed;
}

const beyondRowsText = ({axes}) => axes.filter(({goesOnTo = []}) => goesOnTo.length > 0).map(
    ({name, goesOnTo}) => `Beyond the rows it goes on, as far as ${shorten(name)} = ${goesOnTo.join(" and ")}. `).join("");

// The effect with its axes in another order, given by their positions.
function withAxesInOrder(effect, order) {
  const strides = effect.axes.map((_, a) => strideOf(effect, a));
  const cells = order.reduce((before, a) => before.flatMap((cell) => effect.axes[a].labels.map((_, slot) => cell + slot * strides[a])), [0]);
  const turned = (numbers) => numbers.length === 0 ? numbers : cells.map((cell) => numbers[cell]);
  return {...effect, axes: order.map((a) => effect.axes[a]), values: turned(effect.values), shares: turned(effect.shares)};
}

// The effects without the intercept. The curve of a sum or a ratio gets its `formula`.
function termsOf(model, effects) {
  const inputs = new Map(model.schema.inputs.map((input) => [input.name, input]));
  const terms = effects.filter(({axes}) => axes.length > 0).map((effect) => {
    const worded = {...effect, axes: effect.axes.map((side) => withBinsInWords(side, inputs.get(side.name)))};
    return effect.axes.reduce((sofar, _, a) => withinRows(sofar, a), overWholeRange(worded, inputs.get(effect.term) ?? {}));
  });
  return model.spec.features?.automatic ? withFormulas(model, terms) : terms;
}
