#include "server/codec/statistics_codec.h"

#include <cmath>
#include <optional>

#include "server/codec/repeated.h"

namespace linserve::server {
namespace {

// Both the stored uncertainty and a reply hold these two lists.
template <typename Message>
void EncodeTestsAndStatistics(const Uncertainty& uncertainty, Message* message) {
  for (const JointTest& test : uncertainty.joint_tests) {
    v1::JointTest* entry = message->add_joint_tests();
    entry->set_output(test.output);
    entry->set_column(test.column);
    entry->set_statistic(test.statistic);
    entry->set_degrees_of_freedom(test.degrees_of_freedom);
    entry->set_p_value(test.p_value);
    if (std::isfinite(test.denominator_degrees_of_freedom))
      entry->set_denominator_degrees_of_freedom(test.denominator_degrees_of_freedom);
  }
  for (const FitStatistics& fit : uncertainty.statistics) {
    v1::FitStatistics* entry = message->add_statistics();
    entry->set_output(fit.output);
    if (fit.observations) entry->set_observations(*fit.observations);
    if (fit.log_likelihood) entry->set_log_likelihood(*fit.log_likelihood);
    if (fit.deviance) entry->set_deviance(*fit.deviance);
    if (fit.dispersion) entry->set_dispersion(*fit.dispersion);
    if (fit.aic) entry->set_aic(*fit.aic);
    if (fit.adjusted_r2) entry->set_adjusted_r2(*fit.adjusted_r2);
  }
}

Uncertainty DecodeUncertainty(const storage::v1::Uncertainty& message) {
  Uncertainty uncertainty{.degrees_of_freedom = message.degrees_of_freedom(),
                          .estimates = ToVector(message.estimates()),
                          .std_errors = ToVector(message.std_errors()),
                          .own_degrees_of_freedom = ToVector(message.own_degrees_of_freedom()),
                          .references = ToVector(message.references()),
                          .interval_factor = ToVector(message.interval_factor())};
  for (const v1::JointTest& test : message.joint_tests()) {
    uncertainty.joint_tests.push_back(
        {.output = test.output(),
         .column = test.column(),
         .statistic = test.statistic(),
         .degrees_of_freedom = test.degrees_of_freedom(),
         .p_value = test.p_value(),
         .denominator_degrees_of_freedom = test.has_denominator_degrees_of_freedom()
                                               ? test.denominator_degrees_of_freedom()
                                               : message.degrees_of_freedom()});
  }
  const auto given = [](bool has, double value) {
    return has ? std::optional(value) : std::nullopt;
  };
  for (const v1::FitStatistics& fit : message.statistics()) {
    uncertainty.statistics.push_back(
        {.output = fit.output(),
         .observations = given(fit.has_observations(), fit.observations()),
         .log_likelihood = given(fit.has_log_likelihood(), fit.log_likelihood()),
         .deviance = given(fit.has_deviance(), fit.deviance()),
         .dispersion = given(fit.has_dispersion(), fit.dispersion()),
         .aic = given(fit.has_aic(), fit.aic()),
         .adjusted_r2 = given(fit.has_adjusted_r2(), fit.adjusted_r2())});
  }
  return uncertainty;
}

void EncodeQuantiles(const ResidualQuantiles& table, storage::v1::ResidualQuantiles* message) {
  Fill(table.predictions, message->mutable_predictions());
  Fill(table.quantiles, message->mutable_quantiles());
  message->set_precision(table.precision);
  for (const SpreadTerm& term : table.spread) {
    storage::v1::SpreadTerm* entry = message->add_spread();
    entry->set_column(term.column);
    Fill(term.points, entry->mutable_points());
    Fill(term.levels.entries(), entry->mutable_levels());
    Fill(term.factors, entry->mutable_factors());
  }
  if (!table.later) return;
  storage::v1::LaterSpread* later = message->mutable_later();
  later->set_column(table.later->column);
  later->set_last_time(table.later->last_time);
  later->set_horizon(table.later->horizon);
  later->set_scale(table.later->scale);
}

ResidualQuantiles DecodeQuantiles(const storage::v1::ResidualQuantiles& message) {
  ResidualQuantiles table{.predictions = ToVector(message.predictions()),
                          .quantiles = ToVector(message.quantiles()),
                          .precision = message.precision()};
  for (const storage::v1::SpreadTerm& term : message.spread()) {
    table.spread.push_back({.column = term.column(),
                            .points = ToVector(term.points()),
                            .levels = Vocabulary(ToVector(term.levels())),
                            .factors = ToVector(term.factors())});
  }
  if (message.has_later()) {
    const storage::v1::LaterSpread& later = message.later();
    table.later = {.column = later.column(),
                   .last_time = later.last_time(),
                   .horizon = later.horizon(),
                   .scale = later.scale()};
  }
  return table;
}

}  // namespace

void EncodeInference(const Inference& inference, v1::Inference* message) {
  message->set_estimate(inference.estimate);
  message->set_reference(inference.reference);
  message->set_std_error(inference.std_error);
  message->set_statistic(inference.statistic);
  message->set_p_value(inference.p_value);
  message->set_lower(inference.lower);
  message->set_upper(inference.upper);
  if (std::isfinite(inference.degrees_of_freedom))
    message->set_degrees_of_freedom(inference.degrees_of_freedom);
}

void EncodeEstimate(const Estimate& estimate, bool ratios, v1::Estimate* message) {
  message->set_output(estimate.output);
  message->set_feature(estimate.feature);
  message->set_note(estimate.note);
  if (estimate.untested) message->set_untested(*estimate.untested);
  if (!estimate.inference) return;
  const Inference& inference = *estimate.inference;
  EncodeInference(inference, message->mutable_inference());
  if (!ratios || !std::isfinite(std::exp(inference.upper))) return;
  message->set_ratio(std::exp(inference.estimate));
  message->set_ratio_lower(std::exp(inference.lower));
  message->set_ratio_upper(std::exp(inference.upper));
}

void EncodeFitTests(const Uncertainty& uncertainty, v1::GetInferenceResponse* message) {
  EncodeTestsAndStatistics(uncertainty, message);
  if (std::isfinite(uncertainty.degrees_of_freedom))
    message->set_degrees_of_freedom(uncertainty.degrees_of_freedom);
}

void EncodeRating(const Rating& rating, v1::Rating* message) {
  message->set_column(rating.column);
  message->set_level(rating.level);
  message->set_relativity(rating.relativity);
  if (rating.lower) message->set_lower(*rating.lower);
  if (rating.upper) message->set_upper(*rating.upper);
  message->set_exposure(rating.exposure);
  message->set_claims(rating.claims);
}

void EncodePathCoefficient(const PathCoefficient& coefficient, v1::PathCoefficient* message) {
  message->set_lambda(coefficient.lambda);
  message->set_output(coefficient.output);
  message->set_feature(coefficient.feature);
  message->set_coefficient(coefficient.coefficient);
  message->set_effect(coefficient.effect);
}

void EncodeStoredStatistics(const Model& model, storage::v1::Model* message) {
  for (const ResidualQuantiles& table : model.residual_quantiles)
    EncodeQuantiles(table, message->add_residual_quantiles());
  for (const ResidualQuantiles& table : model.weighted_quantiles)
    EncodeQuantiles(table, message->add_weighted_quantiles());
  Fill(model.largest_rates, message->mutable_largest_rates());
  for (const LevelTotals& totals : model.level_totals) {
    storage::v1::LevelTotals* entry = message->add_level_totals();
    entry->set_column(totals.column);
    entry->set_first_feature(totals.first_feature);
    Fill(totals.exposures, entry->mutable_exposures());
    Fill(totals.claims, entry->mutable_claims());
  }
  for (const PathStep& step : model.path) {
    storage::v1::PathStep* entry = message->add_path();
    entry->set_lambda(step.lambda);
    Fill(step.positions, entry->mutable_positions());
    Fill(step.values, entry->mutable_values());
  }
  if (!model.uncertainty) return;
  const Uncertainty& uncertainty = *model.uncertainty;
  storage::v1::Uncertainty* entry = message->mutable_uncertainty();
  entry->set_degrees_of_freedom(uncertainty.degrees_of_freedom);
  Fill(uncertainty.estimates, entry->mutable_estimates());
  Fill(uncertainty.std_errors, entry->mutable_std_errors());
  Fill(uncertainty.own_degrees_of_freedom, entry->mutable_own_degrees_of_freedom());
  Fill(uncertainty.references, entry->mutable_references());
  Fill(uncertainty.interval_factor, entry->mutable_interval_factor());
  EncodeTestsAndStatistics(uncertainty, entry);
}

void DecodeStoredStatistics(const storage::v1::Model& message, Model* model) {
  for (const auto& table : message.residual_quantiles())
    model->residual_quantiles.push_back(DecodeQuantiles(table));
  for (const auto& table : message.weighted_quantiles())
    model->weighted_quantiles.push_back(DecodeQuantiles(table));
  model->largest_rates = ToVector(message.largest_rates());
  for (const storage::v1::LevelTotals& totals : message.level_totals()) {
    model->level_totals.push_back({.column = totals.column(),
                                   .first_feature = totals.first_feature(),
                                   .exposures = ToVector(totals.exposures()),
                                   .claims = ToVector(totals.claims())});
  }
  for (const storage::v1::PathStep& step : message.path()) {
    model->path.push_back({.lambda = step.lambda(),
                           .positions = ToVector(step.positions()),
                           .values = ToVector(step.values())});
  }
  if (message.has_uncertainty()) model->uncertainty = DecodeUncertainty(message.uncertainty());
}

}  // namespace linserve::server
