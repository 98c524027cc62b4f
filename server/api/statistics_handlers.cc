#include "server/api/statistics_handlers.h"

#include "core/base/fault.h"
#include "core/loss/family.h"
#include "server/api/version_page.h"
#include "server/codec/statistics_codec.h"

namespace linserve::server::handlers {
namespace {

constexpr double kUsualConfidence = 0.95;

double ConfidenceOf(const auto& request) {
  return request.has_confidence_level() ? request.confidence_level() : kUsualConfidence;
}

}  // namespace

absl::Status GetInference(Backend& backend, Call& call, const v1::GetInferenceRequest& request,
                          v1::GetInferenceResponse* response) {
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  ASSIGN_OR_RETURN(const InferenceTable table,
                   InferenceTable::Create(page.model(), ConfidenceOf(request)));
  const Model& model = page.model();
  if (!model.uncertainty) {
    Fault fault = model.summary.no_inference;
    fault.reason = FaultReason::kModelLacks;
    fault.cause.insert(0, "this model has no standard errors: ");
    return fault;
  }
  if (page.first == 0) EncodeFitTests(*model.uncertainty, response);
  const bool ratios = model.is_multiplicative() || model.is_proportion() ||
                      TraitsOf(model.spec.loss.kind).probability_slope == 1;
  RETURN_IF_ERROR(page.Claim(call, table.EstimateCount()));
  page.Fill(table.EstimateCount(), response, [&](size_t position) {
    v1::Estimate* entry = response->add_estimates();
    EncodeEstimate(table.EstimateAt(position), ratios, entry);
    return entry;
  });
  return absl::OkStatus();
}

absl::Status GetRatingTable(Backend& backend, Call& call, const v1::GetRatingTableRequest& request,
                            v1::GetRatingTableResponse* response) {
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  std::optional<PointScale> scale;
  if (const v1::PointScale& given = request.scale(); request.has_scale()) {
    if (request.has_confidence_level()) return InvalidArgument("a scorecard has no intervals");
    scale = {.points = given.points(), .odds = given.odds(), .doubling = given.doubling()};
  }
  RETURN_IF_ERROR(call.Claim(EffortOfEntries(page.model().feature_count() / 2 + 100)));
  ASSIGN_OR_RETURN(const RatingTable table,
                   RatingTable::Create(page.model(), ConfidenceOf(request), scale));
  RETURN_IF_ERROR(page.Claim(call, table.size()));
  page.Fill(table.size(), response, [&](size_t position) {
    v1::Rating* entry = response->add_ratings();
    FieldCopy::Encode(table.At(position), entry);
    return entry;
  });
  return absl::OkStatus();
}

absl::Status GetPath(Backend& backend, Call& call, const v1::GetPathRequest& request,
                     v1::GetPathResponse* response) {
  ASSIGN_OR_RETURN(const VersionPage page, VersionPage::Open(backend, call, request));
  ASSIGN_OR_RETURN(const InferenceTable table,
                   InferenceTable::Create(page.model(), kUsualConfidence));
  if (page.model().path.empty()) {
    return Refusal(FaultReason::kModelLacks,
                   "this model has no path: that needs several lambdas under an L1 penalty, and a "
                   "fit that is not distributed")
        .Try("train a lasso", "penalty.l1_ratio", "1");
  }
  RETURN_IF_ERROR(page.Claim(call, table.PathCount()));
  page.Fill(table.PathCount(), response, [&](size_t position) {
    v1::PathCoefficient* entry = response->add_coefficients();
    FieldCopy::Encode(table.PathAt(position), entry);
    return entry;
  });
  return absl::OkStatus();
}

}  // namespace linserve::server::handlers
