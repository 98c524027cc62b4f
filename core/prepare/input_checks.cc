#include "core/prepare/input_checks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/data/spelling.h"
#include "core/features/polynomial.h"
#include "core/features/tokenizer.h"
#include "core/model/decision.h"

namespace linserve {
namespace {

absl::Status CheckDistinctNames(const std::vector<std::string>& names, std::string_view field) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty()) return InvalidArgument("{} holds an empty column name", field);
    if (!seen.insert(name).second) return InvalidArgument("{} names {} twice", field, Quoted(name));
  }
  return absl::OkStatus();
}

absl::Status CheckColumnRoles(const Spec& spec) {
  if (spec.targets.empty()) return InvalidArgument("the spec names no target (--target)");
  RETURN_IF_ERROR(CheckDistinctNames(spec.targets, "targets"));
  for (const std::string& target : spec.targets) {
    if (target == spec.weight_column) {
      return InvalidArgument("{} cannot be both a target and the row weights", Quoted(target));
    }
    if (std::ranges::count(spec.inputs.drop, target) > 0) {
      return InvalidArgument("{} cannot be both a target and dropped", Quoted(target));
    }
  }
  std::vector<std::string> declared;
  for (const ColumnSpec& column : spec.inputs.columns) declared.push_back(column.name);
  return CheckDistinctNames(declared, "inputs.columns");
}

absl::Status CheckDerivedColumns(const std::vector<DerivedColumn>& columns) {
  std::vector<std::string> names;
  for (const DerivedColumn& derived : columns) {
    names.push_back(derived.name);
    if (derived.operation == Operation::kUnspecified) {
      return InvalidArgument("derived column {} has no operation", Quoted(derived.name));
    }
    const bool unary = derived.operation == Operation::kLog;
    if (derived.left.empty() || derived.right.empty() != unary) {
      return InvalidArgument("derived column {} needs {}", Quoted(derived.name),
                             unary ? "`left` alone" : "both `left` and `right`");
    }
  }
  return CheckDistinctNames(names, "features.derived");
}

absl::Status CheckMapKind(const PolynomialSpec& spec) {
  if (spec.degrees.empty()) return InvalidArgument("a polynomial map needs a degree");
  for (const uint32_t degree : spec.degrees) {
    if (degree < 1 || degree > kMaxDegree) {
      return InvalidArgument("a polynomial's degree must be from 1 to {}, not {}", kMaxDegree,
                             degree);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMapKind(const GaussianSpec& spec) {
  if (spec.counts.empty() == spec.centers.empty()) {
    return InvalidArgument("a Gaussian map needs either counts or centers");
  }
  if (std::ranges::count(spec.counts, 0U) > 0) {
    return InvalidArgument("a Gaussian map's count must be at least 1");
  }
  for (const GaussianCenter& center : spec.centers) {
    if (!(center.width > 0) || !std::isfinite(center.width)) {
      return InvalidArgument("a Gaussian's width must be finite and above 0, not {}", center.width);
    }
    if (!AllFinite(center.position)) return InvalidArgument("a Gaussian's position must be finite");
  }
  return absl::OkStatus();
}

absl::Status CheckMapKind(const BagOfWordsSpec& spec) {
  if (spec.ngrams && (*spec.ngrams < 1 || *spec.ngrams > kMaxNgrams)) {
    return InvalidArgument("ngrams must be from 1 to {}, not {}", kMaxNgrams, *spec.ngrams);
  }
  if (spec.stemmer.empty() || IsStemmer(spec.stemmer)) return absl::OkStatus();
  std::string languages;
  for (const std::string& language : StemmerLanguages()) languages += " " + language;
  return InvalidArgument("there is no stemmer {}; choose one of:{}", Quoted(spec.stemmer),
                         languages);
}

absl::Status CheckMapKind(const MeanWordVectorSpec& /*spec*/) { return absl::OkStatus(); }

}  // namespace

absl::Status CheckInputsAndFeatures(const Spec& spec) {
  RETURN_IF_ERROR(CheckColumnRoles(spec));
  RETURN_IF_ERROR(CheckDerivedColumns(spec.features.derived));
  for (const FeatureMapSpec& map : spec.features.maps) {
    RETURN_IF_ERROR(CheckDistinctNames(map.columns, "a feature map"));
    RETURN_IF_ERROR(std::visit([](const auto& kind) { return CheckMapKind(kind); }, map.kind));
  }
  return CheckDecision(spec.decision);
}

}  // namespace linserve
