// Calls of the public API, as JSON over HTTP.
"use strict";

class CallError extends Error {
  constructor(code, message, details = []) {
    super(message);
    this.code = code;
    this.details = details;
  }
}

// A reply leaves out what is zero or empty. These are the values that the screens rely on, by the
// field that holds the message.
const OMITTED = {
  axes: {name: "", labels: [], knots: []},
  bins: {label: "", baseline_share: 0, share: 0},
  candidates: {lambda: 0, training_error: 0, validation_error: 0, validation_spread: 0, chosen: false, settings: []},
  coefficients: {output: "", value: 0, effect: 0},
  changes: {output: "", term: "", slots: [], before: 0, after: 0},
  columns: {psi: 0, p_value: 0, score_shift: 0, out_of_range: 0, missing: 0, baseline_missing: 0, unseen: 0, bins: []},
  days: {rows: 0, labelled_rows: 0},
  drift: {rows: 0, baseline_rows: 0, score_shift: 0, score_deviation: 0, prediction_psi: 0, columns: [], prediction_bins: []},
  edits: {source: "", dropped_terms: [], changes: [], change_count: 0, rows: 0, metric: "", error_before: 0, error_after: 0},
  effects: {term: "", axes: [], values: [], errors: [], shares: [], deviations: [], importance: 0},
  evidence: {candidate_error: 0},
  log: {rows: 0, labelled_rows: 0, dropped_rows: 0, days: []},
  model: {aliases: [], warnings: [], tags: {}, summary: {}, edits: [], combined_from: []},
  models: {aliases: [], targets: [], rows: 0},
  prediction_bins: {label: "", baseline_share: 0, share: 0},
  ratings: {column: "", level: "", further_levels: [], relativity: 0, exposure: 0, claims: 0, reading: ""},
  schema: {inputs: [], classes: [], outputs: [], roles: [], feature_count: 0},
  settings: {value: 0},
  shadow: {rows: 0, disagreements: 0, mean_distance: 0, max_distance: 0, skipped_rows: 0, failed_rows: 0},
  summary: {rows: 0, lambda: 0, fit_seconds: 0, training_metrics: {}},
  traffic: {rows: 0, drifted_columns: 0},
  validation: {error: 0, spread: 0},
};
// Their keys are data, and not the names of fields.
const MAPS = ["tags", "training_metrics", "class_weights"];

// Gives a reply the protos' own field names, as the report has them.
function restore(value, field) {
  if (Array.isArray(value)) return typeof value[0] === "object" ? value.map((one) => restore(one, field)) : value;
  if (typeof value !== "object" || MAPS.includes(field)) return value;
  const message = {...OMITTED[field]};
  for (const [key, inner] of Object.entries(value)) {
    const name = key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    message[name] = restore(inner, name);
  }
  return message;
}

const serverUrl = (path) => new URL(`../${path}`, location).href;
const methodUrl = (method) => serverUrl(`linserve.v1.ModelService/${method}`);
const tokenHeader = () => storedToken() ? {Authorization: `Bearer ${storedToken()}`} : {};

// The token's role, as the last reply gave it.
let callerRole = "";
const mayTrain = () => ["train", "admin"].includes(callerRole);

const PATIENCE_SECONDS = 30;

let screenCalls = new AbortController();

// So that a late reply never draws on the next screen.
function abandonCalls() {
  screenCalls.abort();
  screenCalls = new AbortController();
}

async function call(method, request) {
  const headers = {"Content-Type": "application/json", ...tokenHeader()};
  const {signal} = screenCalls;
  const limited = new AbortController();
  const stop = () => limited.abort();
  const timer = setTimeout(stop, 1000 * PATIENCE_SECONDS);
  signal.addEventListener("abort", stop);
  let reply, body;
  try {
    reply = await fetch(methodUrl(method), {method: "POST", headers, body: JSON.stringify(request), signal: limited.signal});
    body = await reply.json();
  } catch {
    signal.throwIfAborted();
    throw new CallError("unavailable", "The server does not answer.");
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  }
  callerRole = reply.headers.get("Linserve-Role") ?? "";
  if (!reply.ok) throw new CallError(body.code, body.message);
  return restore(body);
}

// The entries in `field` of every page.
async function callAll(method, request, field) {
  const pages = [];
  for (let page_token = ""; page_token !== undefined;) {
    const page = await call(method, {...request, page_token});
    pages.push(page[field] ?? []);
    page_token = page.next_page_token;
  }
  return pages.flat();
}

// The reply, or an empty one in place of an error with this code.
function callUnless(code, method, request) {
  return call(method, request).catch((error) => {
    if (error.code === code) return {};
    throw error;
  });
}

const callIfAllowed = (method, request) => callUnless("permission_denied", method, request);
