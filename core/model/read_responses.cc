#include "core/model/read_responses.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/data/binding.h"
#include "core/data/conversion.h"
#include "core/data/levels.h"
#include "core/data/spelling.h"
#include "core/loss/family.h"

namespace linserve {
namespace {

class ResponseReader {
 public:
  ResponseReader(const Table& table, const Spec& spec, const std::vector<double>& weights)
      : table_(table), spec_(spec), converter_(table, spec.inputs.missing_markers) {
    out_.responses.weights = Eigen::Map<const Vector>(weights.data(), std::ssize(weights));
    out_.responses.targets.setZero(std::ssize(weights), std::ssize(spec.targets));
  }

  absl::StatusOr<TableResponses> Read(const ClassList& classes) && {
    RETURN_IF_ERROR(spec_.task == Task::kClassification ? ReadLabels(classes) : ReadValues());
    ASSIGN_OR_RETURN(out_.responses.offsets, ReadOffsets(table_, spec_, Span(weights())));
    RETURN_IF_ERROR(LeaveOutUnexposed());
    out_.active.reserve(table_.rows());
    for (Index row = 0; row < weights().size(); ++row) {
      if (weights()[row] > 0) out_.active.push_back(static_cast<uint32_t>(row));
    }
    return std::move(out_);
  }

 private:
  Vector& weights() { return out_.responses.weights; }
  size_t RowNumber(Index row) const { return table_.RowNumber(row); }

  template <typename IsAbsent>
  void LeaveOutWithoutTarget(const IsAbsent& is_absent) {
    for (Index row = 0; row < weights().size(); ++row) {
      if (weights()[row] == 0 || !is_absent(row)) continue;
      weights()[row] = 0;
      if (out_.left_out.without_target++ == 0) out_.left_out.first_without_target = RowNumber(row);
    }
  }

  absl::Status ReadValues() {
    Matrix& targets = out_.responses.targets;
    for (Index k = 0; k < targets.cols(); ++k) {
      ASSIGN_OR_RETURN(const Column* column, RequireColumn(table_, spec_.targets[k], "the target"));
      ASSIGN_OR_RETURN(const Numbers numbers, converter_.ToNumbers(*column));
      RETURN_IF_ERROR(converter_.CheckFinite({column->name, numbers}));
      targets.col(k) = Eigen::Map<const Vector>(numbers.values.data(), targets.rows());
    }
    if (targets.hasNaN())
      LeaveOutWithoutTarget([&](Index row) { return targets.row(row).hasNaN(); });
    const Family family(spec_.loss);
    for (Index k = 0; k < targets.cols(); ++k) {
      for (Index row = 0; row < targets.rows(); ++row) {
        double& target = targets(row, k);
        if (weights()[row] == 0) {
          target = 0;
        } else if (const char* requirement = family.UnmetRequirement(target)) {
          return Refusal(
                     FaultReason::kBadCell,
                     "target {}, {}: the value is {}, and {} needs it to be {}",
                     Quoted(spec_.targets[k]), RowName(RowNumber(row)), target,
                     family.log_target() ? "a log target" : fmt::format("the {} loss", family.name),
                     requirement)
              .In(spec_.targets[k])
              .At(RowNumber(row));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadLabels(const ClassList& classes) {
    const std::string& name = spec_.targets[0];
    ASSIGN_OR_RETURN(const Column* column, RequireColumn(table_, name, "the target"));
    ASSIGN_OR_RETURN(Strings cells, converter_.ToStrings(*column, classes.numeric));
    if (!classes.labels.empty()) cells = SpelledAsLabels(cells, classes.labels, classes.numeric);
    LeaveOutWithoutTarget([&](Index row) { return cells.codes[row] < 0; });
    const bool finding = classes.labels.empty();
    const Levels labels = finding ? SortedLevels(cells, Span(weights()), classes.numeric)
                                  : CountLevels(cells, Span(weights()));
    if (finding) out_.found_classes.assign(labels.names.begin(), labels.names.end());
    std::vector<double> positions;
    std::vector<std::string> unknown;
    for (const std::string_view label : labels.names) {
      const std::optional<size_t> position =
          finding ? positions.size() : FindLabel(classes.labels, classes.numeric, label);
      positions.push_back(position ? static_cast<double>(*position) : -1);
      if (!position) unknown.emplace_back(label);
    }
    for (Index row = 0; row < weights().size(); ++row) {
      if (weights()[row] == 0) continue;
      const double position = out_.responses.targets(row, 0) =
          positions[labels.Of(cells.codes[row])];
      if (position >= 0) continue;
      return Refusal(FaultReason::kUnseenLevel,
                     "target {} has labels that the model does not know: {} (first in row {}); its "
                     "classes "
                     "are {}",
                     Quoted(name), QuotedList(unknown), RowNumber(row), QuotedList(classes.labels))
          .In(name)
          .At(RowNumber(row));
    }
    return absl::OkStatus();
  }

  absl::Status LeaveOutUnexposed() {
    Responses& responses = out_.responses;
    for (Index row = 0; row < responses.offsets.size(); ++row) {
      if (responses.offsets[row] > -HUGE_VAL) continue;
      if (Index k = 0; responses.targets.row(row).maxCoeff(&k) > 0) {
        return BadCell(spec_.exposure_column, RowNumber(row),
                       fmt::format("the exposure is 0, but the target {} is {}",
                                   Quoted(spec_.targets[k]), responses.targets(row, k)))
            .Try("correct or remove the row");
      }
      responses.weights[row] = responses.offsets[row] = 0;
      if (out_.left_out.without_exposure++ == 0)
        out_.left_out.first_without_exposure = RowNumber(row);
    }
    return absl::OkStatus();
  }

  const Table& table_;
  const Spec& spec_;
  Converter converter_;
  TableResponses out_;
};

absl::Status AddOffsetColumn(const Table& table, const Spec& spec, bool exposure,
                             std::span<const double> weights, Vector& offsets) {
  const std::string& name = exposure ? spec.exposure_column : spec.offset_column;
  if (name.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Column* column,
                   RequireColumn(table, name, exposure ? "the exposures" : "the offsets"));
  ASSIGN_OR_RETURN(const Numbers numbers,
                   Converter(table, spec.inputs.missing_markers).ToNumbers(*column));
  for (Index row = 0; row < offsets.size(); ++row) {
    if (!weights.empty() && weights[row] == 0) continue;
    const double value = numbers.values[row];
    if (!std::isfinite(value) || (exposure && value < 0)) {
      return BadCell(name, table.RowNumber(row),
                     fmt::format("the {} is {}", exposure ? "exposure" : "offset",
                                 std::isnan(value)   ? "missing"
                                 : std::isinf(value) ? "infinite"
                                                     : fmt::format("negative ({})", value)));
    }
    offsets[row] += exposure ? std::log(value) : value;
  }
  return absl::OkStatus();
}

std::string LeftOutMessage(uint64_t count, uint64_t first, const std::string& cause) {
  return fmt::format("{} {} left out for {}{}", count, count == 1 ? "row was" : "rows were", cause,
                     first == 0 ? "" : fmt::format(" (first in row {})", first));
}

}  // namespace

void LeftOutRows::Add(const LeftOutRows& later) {
  if (without_target == 0) first_without_target = later.first_without_target;
  if (without_exposure == 0) first_without_exposure = later.first_without_exposure;
  without_target += later.without_target;
  without_exposure += later.without_exposure;
}

void LeftOutRows::Warn(const Spec& spec, Warnings& warnings) const {
  if (without_target > 0) {
    const std::string cause = "a missing target " + QuotedList(spec.targets);
    warnings.push_back({WarningReason::kMissingTarget,
                        LeftOutMessage(without_target, first_without_target, cause), spec.targets});
  }
  if (without_exposure > 0) {
    const std::string cause = fmt::format("having 0 in both the exposure {} and the target",
                                          Quoted(spec.exposure_column));
    warnings.push_back({WarningReason::kNoExposure,
                        LeftOutMessage(without_exposure, first_without_exposure, cause),
                        {spec.exposure_column}});
  }
}

absl::StatusOr<TableResponses> ReadResponses(const Table& table, const Spec& spec,
                                             const std::vector<double>& weights,
                                             const ClassList& classes) {
  return ResponseReader(table, spec, weights).Read(classes);
}

absl::StatusOr<Vector> ReadOffsets(const Table& table, const Spec& spec,
                                   std::span<const double> weights) {
  Vector offsets = Vector::Zero(spec.has_offsets() ? static_cast<Index>(table.rows()) : 0);
  RETURN_IF_ERROR(AddOffsetColumn(table, spec, /*exposure=*/true, weights, offsets));
  RETURN_IF_ERROR(AddOffsetColumn(table, spec, /*exposure=*/false, weights, offsets));
  return offsets;
}

}  // namespace linserve
