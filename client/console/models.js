// The first screen: every model, with a search.
"use strict";

function validationText({validation}) {
  return validation ? [`${figure(validation.error)} `, faint(`± ${figure(validation.spread)} ${title(validation.metric)}`)] : "";
}

const recentRows = (versions) => versions.reduce((sum, {traffic}) => sum + Number(traffic?.rows ?? 0), 0);
const trafficText = (versions) => recentRows(versions) > 0 ? count(recentRows(versions)) : "";
const hasDrifted = ({traffic}) => traffic?.drifted_columns > 0;

// Of the version that has drifted most, or else of one that has traffic.
function driftSign(versions) {
  const [worst] = versions.filter(({traffic}) => traffic).sort((a, b) => b.traffic.drifted_columns - a.traffic.drifted_columns);
  if (!worst) return "";
  const address = addressOf(worst.name, worst.version, "drift");
  if (!hasDrifted(worst)) {
    if (worst.traffic.uncounted_rows) return link("not counted", address, "badge bad");
    return worst.traffic.too_few_rows ? link("too few rows", address, "badge") : link("steady", address, "badge good");
  }
  return link(`${counted(worst.traffic.drifted_columns, "column")} drifted`, address, "badge bad");
}

// An alias that splits its traffic is listed with both of its versions.
function aliasLinks(versions) {
  const targets = new Map();
  for (const {version, aliases} of versions) aliases.forEach((alias) => targets.set(alias, [...targets.get(alias) ?? [], version]));
  const links = [...targets].map(([alias, numbers]) => link(`${alias} → ${numbers.join(" and ")}`, addressOf(versions[0].name, alias), "badge"));
  return links.length > 4 ? [...links.slice(0, 3), faint(`and ${count(links.length - 3)} more`)] : links;
}

// The version that a model's name serves, or else its newest. Of a split, it is not the candidate.
const leadingVersion = (versions) => versions.find(({aliases, is_candidate}) => aliases.includes("default") && !is_candidate) ?? versions.at(-1);

function markCandidate(versions, aliases) {
  const candidate = aliases.find(({alias}) => alias === "default")?.target.candidate_version;
  for (const one of versions) one.is_candidate = one.version === candidate;
}

function modelRow(versions) {
  const leading = leadingVersion(versions);
  const {name, version, targets, task} = leading;
  return [
    link(name, addressOf(name, version)), [`${shorten(firstFew(targets, 3), 40)} `, faint(enumWords(task))],
    link(counted(versions.length, "version"), addressOf(name)), aliasLinks(versions), validationText(leading),
    trafficText(versions), driftSign(versions),
  ];
}

function drawSearch(main, models) {
  const search = Object.assign(element("input"), {
    id: "search", type: "search", value: parameter("search"), placeholder: "Search names, aliases and targets", ariaLabel: "Search",
  });
  const drifted = Object.assign(element("input"), {id: "drifted", type: "checkbox", checked: parameter("drifted") !== ""});
  add(main, "div", [search, element("label", [drifted, "Only with drift"])], "controls");
  const results = add(main, "section");
  const texts = models.map((versions) => versions.flatMap((one) => [one.name, ...one.aliases, ...one.targets]).join(" ").toLowerCase());
  const draw = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = models.filter((versions, i) =>
      words.every((word) => texts[i].includes(word)) && (!drifted.checked || versions.some(hasDrifted)));
    const isExact = ([{name}]) => name.toLowerCase() === search.value.trim().toLowerCase();
    found.sort((a, b) => isExact(b) - isExact(a));
    clear(results);
    if (found.length === 0) return add(results, "p", "No model matches.", "nothing");
    paged(results, found, 50, (holder, some) =>
      table(holder, ["Model", "Predicts", "Versions", "Aliases", "Validation", "#Recent rows", "Drift"], some.map(modelRow)));
  };
  search.oninput = drifted.onchange = () => {
    setParameter("search", search.value);
    setParameter("drifted", drifted.checked ? "yes" : "");
    setParameter("page", "");
    draw();
  };
  draw();
}

async function showModels(main) {
  const listings = await callAll("ListModels", {}, "models");
  const models = [];
  for (const listing of listings) {
    if (models.at(-1)?.[0].name !== listing.name) models.push([]);
    models.at(-1).push(listing);
  }
  const split = models.filter((versions) => versions.filter(({aliases}) => aliases.includes("default")).length > 1);
  await Promise.all(split.map(async (versions) => markCandidate(versions, await callAll("ListAliases", {name: versions[0].name}, "aliases"))));
  heading(main, "Models", "", mayTrain() ? [link("Train a model", "#/train", "primary")] : []);
  if (mayTrain()) carryDropsTo("#/train");
  if (models.length === 0) {
    if (!mayTrain()) return notice(main, "There are no models yet", "This token sees none, and may not train one.");
    return notice(main, "There are no models yet", "Drop a CSV file on this page to train one. This command does the same in linserve's source folder:",
                  `curl ${shellQuoted(serverUrl("csv/penguins/train?target=species"))} \\\n${tokenFlag()}  --data-binary @examples/penguins.csv`);
  }
  const tiles = add(main, "div", [], "tiles");
  tile(tiles, "Models", count(models.length));
  tile(tiles, "Versions", count(listings.length));
  // A token that may only predict is shown no traffic, which must not read as no drift.
  if (listings.some(({traffic}) => traffic)) {
    tile(tiles, "Recent rows", count(recentRows(listings)));
    tile(tiles, "Models with drift", count(models.filter((versions) => versions.some(hasDrifted)).length));
  }
  drawSearch(main, models);
}
