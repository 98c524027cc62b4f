// The picture of a curve over a weighted sum or a ratio. Such a term's name is its formula.
"use strict";

const FORMULA_MAP_STEPS = 40;

// Reads "x - 0.42*z" as [{name, factor}], or gives nothing. A name may hold an operator, so the text
// is split only where that leaves columns.
function summandsOf(text, isColumn, sign) {
  const [prefix = "", digits] = text.match(/^(\d[\d.]*(?:e[-+]?\d+)?)\*/) ?? [];
  for (const [factor, rest] of [[sign, text], ...prefix ? [[sign * Number(digits), text.slice(prefix.length)]] : []]) {
    if (isColumn(rest)) return [{name: rest, factor}];
    for (const {index} of rest.matchAll(/ (?=[-+] )/g)) {
      const name = rest.slice(0, index);
      const others = isColumn(name) && summandsOf(rest.slice(index + 3), isColumn, rest[index + 1] === "-" ? -1 : 1);
      if (others) return [{name, factor}, ...others];
    }
  }
}

// {parts, isRatio}, or nothing. The server adds apostrophes to a name that a column already has.
function parseFormula(term, isColumn) {
  for (const text of [term, term.replace(/'+$/, "")]) {
    const parts = summandsOf(text, isColumn, 1) ?? (text.startsWith("-") && summandsOf(text.slice(1), isColumn, -1));
    if (parts?.length > 1) return {parts, isRatio: false};
    for (const {index} of text.matchAll(/\//g)) {
      const names = [text.slice(0, index), text.slice(index + 1)];
      if (names.every(isColumn)) return {parts: names.map((name) => ({name})), isRatio: true};
    }
  }
}

// The value with this share of a curve's rows below it.
function quantileOf({axes: [{knots}], shares}, share) {
  const wanted = share * sumOf(shares.slice(0, knots.length));
  let below = 0;
  return knots.find((_, j) => (below += shares[j]) >= wanted);
}

// Gives each term that is a formula its `formula`. A part has its column's `usual` span, which holds
// nine rows in ten where the column has a curve of its own, and is otherwise its range.
function withFormulas({spec, schema}, terms) {
  const ranges = new Map([...spec.features.derived ?? [], ...schema.inputs].map(({name, range = []}) => [name, range]));
  const isColumn = (name) => ranges.has(name) || ranges.has(name.replace(/\[\d+\]$/, ""));
  const curves = new Map(terms.filter((term) => shapeOf(term) === "curve" && term.shares.length > 0).map((term) => [term.term, term]));
  const usualOf = (name) => {
    const middle = curves.has(name) ? [0.05, 0.95].map((share) => quantileOf(curves.get(name), share)) : [];
    return [middle, ranges.get(name) ?? []].find(([low, high]) => low < high);
  };
  return terms.map((term) => {
    const formula = shapeOf(term) === "curve" && !isColumn(term.term) && parseFormula(term.term, isColumn);
    return formula ? {...term, formula: {...formula, parts: formula.parts.map((part) => ({...part, usual: usualOf(part.name)}))}} : term;
  });
}

function formulaText({parts, isRatio}) {
  if (isRatio) return `Divide ${shorten(parts[0].name)} by ${shorten(parts[1].name)}, and look the ratio up on the curve.`;
  const steps = parts.map(({name, factor}, i) => {
    const times = i === 0 ? factor : Math.abs(factor);
    return `${i === 0 ? "Take" : factor < 0 ? "subtract" : "add"} ${times === 1 ? "" : `${figure(times, 6)} × `}${shorten(name)}`;
  });
  return `${steps.join(", ")}, and look the sum up on the curve.`;
}

// An axis of round numbers at even steps.
function evenAxis({name, usual: [low, high]}) {
  const least = (high - low) / FORMULA_MAP_STEPS;
  const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(least))).find((one) => one >= least);
  const first = Math.ceil(low / step);
  const knots = Array.from({length: Math.floor(high / step) - first + 1}, (_, j) => Number(((first + j) * step).toPrecision(15)));
  return {name, knots, labels: knots.map(String)};
}

// The curve as a heat map in its two columns' own units.
function drawFormulaMap(section, series, scale) {
  const {parts, isRatio} = series.formula;
  const axes = parts.map(evenAxis);
  const onCurve = axes[0].knots.flatMap((x) => axes[1].knots.map((z) => isRatio ? x / z : parts[0].factor * x + parts[1].factor * z));
  const [first, last] = extent(series.axes[0].knots);
  const values = onCurve.map((at) => valueAtKnot(series, Math.max(first, Math.min(last, at || 0))));
  const map = {...series, axes, values, shares: onCurve.map((at) => Number(at >= first && at <= last))};
  const holder = panelPart(section, `The same, by ${shorten(parts[0].name)} and ${shorten(parts[1].name)}`);
  drawCells(holder, map, scale, deepestOf(map, scale));
  drawColourBar(holder, map, scale, deepestOf(map, scale), `Each stripe has one ${isRatio ? "ratio" : "sum"}. Grey is beyond the training rows.`);
}

// A factor alone says little, since it depends on its column's unit.
function drawSummands(section, {parts}) {
  const holder = panelPart(section, "What moves the sum");
  const moves = parts.map(({factor, usual: [low, high]}) => factor * (high - low));
  const chart = bars(holder, parts.map(({name}) => shorten(name, 22)), [{data: moves, backgroundColor: GREY}], axis("change in the sum"));
  const describe = (j) => [`${shorten(parts[j].name)} from ${span(...parts[j].usual)}`, `the sum, ${signed(moves[j])}`];
  makeReadable(chart, {points: parts.length, describe, rise: -1, axis: "y"});
  add(holder, "p", "Each bar is how far a row moves along the curve as that column goes from low to high.");
}

function drawFormula(section, series, scale) {
  const [{formula}] = series;
  add(section, "p", formulaText(formula));
  if (!formula.parts.every(({usual}) => usual)) return drawEffectCurve(section, series, scale);
  // Both places come first, or the curve would be drawn at the whole width and then shrink.
  const holder = panelPart(section, `By the ${formula.isRatio ? "ratio" : "sum"}`);
  if (formula.parts.length === 2) drawFormulaMap(section, series[0], scale);
  else drawSummands(section, formula);
  drawEffectCurve(holder, series, scale);
}
