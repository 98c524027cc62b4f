// The picture of a term over two columns or more.
"use strict";

const MOST_NAMED_LEVELS = 24;
const MOST_SLICES = 3;

const hasRows = ({shares}, cell) => shares.length === 0 || shares[cell] > 0;
const largestSeen = (effect) => effect.values.reduce((most, value, cell) => hasRows(effect, cell) ? Math.max(most, Math.abs(value)) : most, 0);

// Bins are marked at their edges, and other slots in their middles.
function slotAxis(side) {
  const names = slotNames(side);
  const marks = side.edges?.map((text, j) => [j + 0.5, text]) ?? names.slice(0, side.knots.length || undefined).map((text, slot) => [slot, text]);
  const isOrdered = side.knots.length > 0 || side.edges;
  const step = Math.ceil(marks.length / (side.edges ? 12 : isOrdered ? 7 : MOST_NAMED_LEVELS));
  const lastIsNamed = !side.edges || names.at(-1) === "(missing)";
  const shown = new Map(marks.filter(([place], i) => i % step === 0 && (!lastIsNamed || names.length - 1 - place >= step / 2)));
  if (lastIsNamed) shown.set(names.length - 1, names.at(-1));
  const afterBuildTicks = (scale) => scale.ticks = [...shown.keys()].map((value) => ({value}));
  const days = [...shown.values()].map((name) => name.replace(/T.*/, ""));
  const clock = new Set(days).size < days.length ? " $1" : "";
  const text = (place) => isOrdered ? shown.get(place).replace(/T(\d\d:\d\d).*/, clock) : tickLabel(shorten(shown.get(place), 14));
  const ticks = {autoSkip: false, font: {size: 10}, maxRotation: 90, callback: text};
  return axis(nameInZone(side), {min: -0.5, max: names.length - 0.5, grid: {display: false}, afterBuildTicks, ticks});
}

// The effect that has the deepest colour. It is `effect.largest`, where several maps are to be compared.
const deepestOf = (effect, scale) => Math.max(effect.largest ?? largestSeen(effect), scale.reach ?? 0);

// Slots are evenly spaced, so the picture gives its room to where the rows are.
function drawCells(holder, effect, scale, deepest) {
  const names = effect.axes.map(slotNames);
  const [across, up] = names.map((slots) => slots.length);
  const {values, shares, output} = effect;
  const shade = (i) => {
    const cell = (i % across) * up + Math.floor(i / across);
    const strength = Math.min(1, Math.abs(values[cell]) / (deepest || 1));
    return hasRows(effect, cell) ? `rgba(${values[cell] > 0 ? "213, 94, 0" : "0, 114, 178"}, ${strength})` : "#d9dde3";
  };
  const places = values.map((_, cell) => ({x: Math.floor(cell / up), y: cell % up}));
  const chart = plot(holder, [dots("", places, GREY, {pointRadius: 0, pointHoverRadius: 0})], ...effect.axes.map(slotAxis),
                     [backdrop(across, up, shade, false)]);
  const describe = (cell) => [
    ...[places[cell].x, places[cell].y].map((slot, side) => `${shorten(effect.axes[side].name)}: ${shorten(names[side][slot], 60)}`),
    effectText(scale, values[cell], output), ...hasRows(effect, cell) ? [] : ["No training row was here."],
  ];
  makeReadable(chart, {points: values.length, describe, across: up, start: Math.max(0, shares.indexOf(extent(shares)[1]))});
}

function drawColourBar(holder, effect, scale, deepest, more) {
  add(holder, "div", [element("i"), ...[-deepest, 0, deepest].map((value) => element("span", scale.change(value)))], "colours");
  const [least, most] = extent(effect.values.filter((_, cell) => hasRows(effect, cell)));
  add(holder, "p", [
    effect.label ? `For ${shorten(effect.label)}. ` : "",
    `The colour is the change in the ${scale.subject(effect.output)}${least <= most ? `, from ${scale.change(least)} to ${scale.change(most)}` : ""}. `,
    more,
  ]);
}

function tableNote(effect) {
  const uneven = effect.axes.some(({knots, edges}) => knots.length > 0 || edges);
  return `Grey cells had no rows. ${uneven ? "The numbers on an axis are not evenly spaced. " : ""}${beyondRowsText(effect)}`;
}

function drawEffectHeatMap(section, effect, scale) {
  drawCells(section, effect, scale, deepestOf(effect, scale));
  drawColourBar(section, effect, scale, deepestOf(effect, scale), tableNote(effect));
}

// The slices to show first, in their order: the one where the term does most, and then each time the
// one that is least like those so far. So the maps differ as the term does.
function tellingSlices(slices) {
  const rowsIn = slices.map(({shares}) => shares.length > 0 ? sumOf(shares) : 1);
  const distance = ({values, shares}, other) => sumOf(values.map((value, cell) => (shares[cell] ?? 1) * (value - (other?.values[cell] ?? 0)) ** 2));
  const left = slices.map((_, s) => s).filter((s) => rowsIn[s] > 0);
  const chosen = [];
  while (chosen.length < MOST_SLICES && left.length > 0) {
    const gaps = left.map((s) => chosen.length === 0 ? distance(slices[s]) : Math.min(...chosen.map((other) => distance(slices[s], slices[other]))));
    chosen.push(...left.splice(gaps.indexOf(extent(gaps)[1]), 1));
  }
  return chosen.sort((a, b) => a - b);
}

// Heat maps of the two axes with most slots, side by side and in one scale of colours. Each holds the
// other axes at some slot, which its menus change.
function drawEffectSlices(section, effect, scale) {
  const order = effect.axes.map((_, a) => a).sort((a, b) => effect.axes[b].labels.length - effect.axes[a].labels.length);
  const turned = withAxesInOrder(effect, [...order.slice(2), ...order.slice(0, 2)]);
  const [fixed, shown] = [turned.axes.slice(0, -2), turned.axes.slice(-2)];
  const size = strideOf(turned, fixed.length - 1);
  const slices = Array.from({length: turned.values.length / size}, (_, s) => {
    const [values, shares] = [turned.values, turned.shares].map((numbers) => numbers.slice(s * size, (s + 1) * size));
    return {...turned, axes: shown, values, shares};
  });
  const deepest = deepestOf(effect, scale);
  const namesOf = (axes) => axes.map((side) => shorten(nameInZone(side))).join(" and ");
  const first = tellingSlices(slices);
  add(section, "p", `Each map shows ${namesOf(shown)} together, at one value of ${namesOf(fixed)}.` +
      (first.length < slices.length ? ` These ${first.length} of the ${count(slices.length)} differ most, and the menus have the others.` : ""));
  for (const [slice, holder] of first.map((slice) => [slice, panelPart(section, "")])) {
    const menus = fixed.map((side, a) => Object.assign(element("select", slotNames(side).map((name) => new Option(shorten(name, 40)))), {
      selectedIndex: Math.floor(slice * size / strideOf(turned, a)) % side.labels.length,
    }));
    const where = (a, slot) => [a === 0 ? "Where " : " and ", `${shorten(nameInZone(fixed[a]))} is `, slot];
    holder.firstChild.append(...menus.map((menu, a) => element("label", where(a, menu))));
    const draw = () => {
      const old = holder.querySelector("canvas");
      if (old) Chart.getChart(old).destroy();
      old?.parentNode.remove();
      drawCells(holder, slices[menus.reduce((before, menu) => before * menu.length + menu.selectedIndex, 0)], scale, deepest);
      holder.querySelector("canvas").ariaLabel = `Chart: ${section.firstChild.textContent}. ${menus.flatMap((menu, a) => where(a, menu.value)).join("")}`;
    };
    menus.forEach((menu) => menu.onchange = draw);
    draw();
  }
  drawColourBar(section, effect, scale, deepest, tableNote(effect));
}
