// What a model's score means, in the reader's terms.
"use strict";

const LOG_LINKS = ["LOSS_POISSON", "LOSS_GAMMA", "LOSS_TWEEDIE", "LOSS_NEGATIVE_BINOMIAL"];

// A scale has subject(output), which says what rises with the score, and change(effect), which says
// how much. Without an output, the subject is that of each of several. `isLogarithmic` marks a score
// that is the log of the prediction.
function scaleOf({spec: {targets, loss = {}, exposure_column}, schema: {classes, outputs}}) {
  const added = {change: signed, tick: signed};
  const multiplied = {change: (effect) => `× ${figure(Math.exp(effect))}`, tick: (effect) => `× ${figure(Math.exp(effect), 2)}`};
  const named = (output, any) => output ? shorten(output) : outputs.length === 1 ? shorten(outputs[0]) : any;
  if (classes.length > 0) {
    const event = (output) => `${shorten(targets[0])} = ${named(output, "each class")}`;
    if (loss.kind !== "LOSS_LOGISTIC") return {...added, subject: (output) => `margin for ${event(output)}`};
    const against = outputs.length > 1 && loss.multiclass !== "MULTICLASS_ONE_VS_ALL" ? " against the average class" : "";
    return {...multiplied, subject: (output) => `odds of ${event(output)}${against}`};
  }
  if (loss.kind === "LOSS_BINOMIAL") return {...multiplied, subject: (output) => `odds of ${named(output, "each target")}`};
  if (loss.link === "LINK_KIND_LOGIT") {
    return {...multiplied, subject: (output) => `odds of ${named(output, "each target")} between ${loss.bounds.map((bound) => figure(bound)).join(" and ")}`};
  }
  const level = loss.kind === "LOSS_QUANTILE" ? `${figure(loss.quantile ?? 0.5)} quantile of ` : "";
  const per = exposure_column ? ` per ${shorten(exposure_column)}` : "";
  const subject = (output) => `${level}${named(output, "each target")}${per}`;
  if (!LOG_LINKS.includes(loss.kind) && !loss.log_target && loss.link !== "LINK_KIND_LOG") return {...added, subject};
  const change = (effect) => `${signed(100 * Math.expm1(effect))}%`;
  return {subject, change, isLogarithmic: true, tick: (effect) => `${signed(Number((100 * Math.expm1(effect)).toPrecision(2)))}%`};
}

// Such as "odds of Churn = Yes, × 2.1".
const effectText = (scale, effect, output) => `${scale.subject(output)}, ${scale.change(effect)}`;

// An axis of effects. It reaches at least `scale.reach` to either side, so that a tiny term looks tiny.
function effectAxis(scale, output) {
  const callback = (effect, _, ticks) => {
    const apart = new Set(ticks.map(({value}) => scale.tick(value))).size === ticks.length;
    return (apart ? scale.tick : scale.change)(effect);
  };
  const reach = scale.reach ?? 0;
  return axis(scale.subject(output), {suggestedMin: -reach, suggestedMax: reach, ticks: {maxTicksLimit: 7, maxRotation: 0, callback}});
}

function penaltyText({spec: {penalty}, summary: {lambda}}) {
  const share = penalty?.l1_ratio ?? 0;
  const kind = share === 0 ? "ridge" : share === 1 ? "lasso" : `elastic net with an L1 share of ${figure(share)}`;
  return lambda === 0 ? "no penalty" : `${kind}, λ = ${figure(lambda)}`;
}
