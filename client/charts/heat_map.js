// The picture of a term over two columns or more.
"use strict";

const MOST_NAMED_LEVELS = 24;

// Each slot as text. Levels stay as they are written, and knots get the digits that tell them apart.
function slotNames({labels, knots}) {
  if (knots.length === 0) return labels;
  if (Number.isNaN(Number(labels[0]))) return labels.map((label) => label.replace("T00:00:00Z", ""));
  return [...figures(knots), ...labels.slice(knots.length)];
}

const hasRows = ({shares}, cell) => shares.length === 0 || shares[cell] > 0;
const largestSeen = (effect) => effect.values.reduce((most, value, cell) => hasRows(effect, cell) ? Math.max(most, Math.abs(value)) : most, 0);

function slotAxis(side) {
  const names = slotNames(side);
  const step = Math.ceil(names.length / (side.knots.length > 0 ? 7 : MOST_NAMED_LEVELS));
  // The last slot is always named, since it may be that of missing cells.
  const isNamed = (slot) => slot === names.length - 1 || (slot % step === 0 && names.length - 1 - slot >= step / 2);
  const afterBuildTicks = (scale) => scale.ticks = names.map((_, value) => ({value})).filter(({value}) => isNamed(value));
  const ticks = {autoSkip: false, font: {size: 10}, maxRotation: 90, callback: (slot) => tickLabel(shorten(names[slot], 14))};
  return axis(nameInZone(side), {min: -0.5, max: names.length - 0.5, grid: {display: false}, afterBuildTicks, ticks});
}

// Slots are evenly spaced, so the picture gives its room to where the rows are. The colours reach
// to `effect.largest`, where several maps are to be compared.
function drawEffectHeatMap(section, effect, scale) {
  const names = effect.axes.map(slotNames);
  const [across, up] = names.map((slots) => slots.length);
  const {values, shares, output} = effect;
  const largest = Math.max(effect.largest ?? largestSeen(effect), scale.reach ?? 0);
  const shade = (i) => {
    const cell = (i % across) * up + Math.floor(i / across);
    const strength = Math.min(1, Math.abs(values[cell]) / (largest || 1));
    return hasRows(effect, cell) ? `rgba(${values[cell] > 0 ? "213, 94, 0" : "0, 114, 178"}, ${strength})` : "#d9dde3";
  };
  const places = values.map((_, cell) => ({x: Math.floor(cell / up), y: cell % up}));
  const chart = plot(section, [dots("", places, GREY, {pointRadius: 0, pointHoverRadius: 0})], ...effect.axes.map(slotAxis),
                     [backdrop(across, up, shade, false)]);
  const describe = (cell) => [
    ...[places[cell].x, places[cell].y].map((slot, side) => `${shorten(effect.axes[side].name)}: ${shorten(names[side][slot], 60)}`),
    effectText(scale, values[cell], output), ...hasRows(effect, cell) ? [] : ["No training row was here."],
  ];
  makeReadable(chart, {points: values.length, describe, across: up, start: Math.max(0, shares.indexOf(extent(shares)[1]))});
  add(section, "div", [scale.change(-largest), element("i"), scale.change(largest)], "colours");
  const [least, most] = extent(values.filter((_, cell) => hasRows(effect, cell)));
  add(section, "p", [
    effect.label ? `For ${shorten(effect.label)}. ` : "",
    `The colour is the change in the ${scale.subject(output)}${least <= most ? `, from ${scale.change(least)} to ${scale.change(most)}` : ""}. Grey cells had no rows. `,
    effect.axes.some(({knots}) => knots.length > 0) ? "Numbers are spaced by their rows, and not evenly." : "",
  ]);
}

// The effect with its axes in another order, given by their positions.
function withAxesInOrder(effect, order) {
  const sizes = effect.axes.map(({labels}) => labels.length);
  const strides = sizes.map((_, a) => sizes.slice(a + 1).reduce((product, size) => product * size, 1));
  const cells = order.reduce((before, a) => before.flatMap((cell) => effect.axes[a].labels.map((_, slot) => cell + slot * strides[a])), [0]);
  const turned = (numbers) => numbers.length === 0 ? numbers : cells.map((cell) => numbers[cell]);
  return {...effect, axes: order.map((a) => effect.axes[a]), values: turned(effect.values), shares: turned(effect.shares)};
}

// A heat map of the two axes with most slots, with a menu for each other axis. All of a term's maps
// share one scale of colours, and the first is the one with most rows.
function drawEffectSlices(section, effect, scale) {
  const order = effect.axes.map((_, a) => a).sort((a, b) => effect.axes[a].labels.length - effect.axes[b].labels.length);
  const turned = withAxesInOrder(effect, order);
  const [fixed, shown] = [turned.axes.slice(0, -2), turned.axes.slice(-2)];
  const size = shown[0].labels.length * shown[1].labels.length;
  const sliceOf = (numbers, slice) => numbers.slice(slice * size, (slice + 1) * size);
  const rows = Array.from({length: turned.values.length / size}, (_, slice) => sliceOf(turned.shares, slice).reduce((sum, share) => sum + share, 0));
  const menus = fixed.map((side) => element("select", slotNames(side).map((name) => new Option(shorten(name, 40)))));
  add(section, "p", fixed.map((side, a) => element("label", [`Where ${shorten(nameInZone(side))} is `, menus[a], " "])));
  let fullest = rows.indexOf(extent(rows)[1]);
  for (const menu of [...menus].reverse()) {
    menu.selectedIndex = fullest % menu.length;
    fullest = Math.floor(fullest / menu.length);
  }
  const holder = add(section, "div");
  const draw = () => {
    const slice = menus.reduce((before, menu) => before * menu.length + menu.selectedIndex, 0);
    holder.querySelectorAll("canvas").forEach((old) => Chart.getChart(old).destroy());
    holder.replaceChildren();
    const largest = effect.largest ?? largestSeen(effect);
    drawEffectHeatMap(holder, {...turned, axes: shown, values: sliceOf(turned.values, slice), shares: sliceOf(turned.shares, slice), largest}, scale);
  };
  menus.forEach((menu) => menu.onchange = draw);
  draw();
}
