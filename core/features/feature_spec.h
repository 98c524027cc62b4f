#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/status/status.h>

#include "core/data/schema.h"

namespace linserve {

enum class Operation { kUnspecified, kDifference, kSum, kProduct, kRatio, kLog };
enum class TermWeighting { kUnspecified, kCounts, kNormalized, kTfIdf };

struct DerivedColumn {
  std::string name;
  Operation operation = Operation::kUnspecified;
  std::string left;
  std::string right;
};

class MapFitter;
struct ColumnNeeds;

// The numbers of one setting of a map, among which validation chooses.
struct MapChoices {
  std::string_view name;
  std::vector<uint32_t>* options = nullptr;  // null or empty where there is no such setting
};

// The spec of a map answers all that training asks about it. The answers are in the map's own file.
template <typename T>
concept MapSpec = requires(T spec, const T resolved, std::span<const std::string> names,
                           ColumnNeeds needs, std::vector<size_t> columns, MapFitter& fitter) {
  // What a message calls the map.
  { T::kName } -> std::convertible_to<std::string_view>;
  // The types of column that it takes. With no column named, it takes every input of the first.
  { T::kTakes } -> std::convertible_to<std::span<const ColumnType>>;
  // Whether its columns lose the features that their type has by default.
  { T::kReplacesDefault } -> std::convertible_to<bool>;
  // The checks that need no data.
  { resolved.Check() } -> std::same_as<absl::Status>;
  // Fills in the defaults, and checks the spec against the map's columns.
  { spec.Resolve(names) } -> std::same_as<absl::Status>;
  { spec.Choices() } -> std::same_as<MapChoices>;
  // Says what the summary of each of its columns must hold.
  resolved.AddNeeds(needs);
  // Gives the fitter the fitted maps. Validation has left one of the choices.
  { resolved.Fit(columns, fitter) } -> std::same_as<absl::Status>;
};

struct PolynomialSpec {
  std::vector<uint32_t> degrees;

  static constexpr std::string_view kName = "a polynomial";
  static constexpr std::array kTakes = {ColumnType::kNumber};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> /*columns*/) { return absl::OkStatus(); }
  MapChoices Choices() { return {"degree", &degrees}; }
  void AddNeeds(ColumnNeeds& /*needs*/) const {}
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct GaussianCenter {
  std::vector<double> position;
  double width = 0;
};

struct GaussianSpec {
  std::vector<uint32_t> counts;
  std::vector<GaussianCenter> centers;

  static constexpr std::string_view kName = "a Gaussian map";
  static constexpr std::array kTakes = {ColumnType::kNumber};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> columns);
  MapChoices Choices() { return {"gaussians", &counts}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct BagOfWordsSpec {
  TermWeighting weighting = TermWeighting::kUnspecified;
  std::optional<uint32_t> ngrams;
  std::string stemmer;

  static constexpr std::string_view kName = "a bag of words";
  static constexpr std::array kTakes = {ColumnType::kText};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> columns);
  MapChoices Choices() { return {}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct CharNgramsSpec {
  uint32_t shortest = 0;
  uint32_t longest = 0;

  static constexpr std::string_view kName = "a map of character n-grams";
  static constexpr std::array kTakes = {ColumnType::kText};
  static constexpr bool kReplacesDefault = false;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> /*columns*/) { return absl::OkStatus(); }
  MapChoices Choices() { return {}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct MeanWordVectorSpec {
  static constexpr std::string_view kName = "a map of word vectors";
  static constexpr std::array kTakes = {ColumnType::kText};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const { return absl::OkStatus(); }
  absl::Status Resolve(std::span<const std::string> /*columns*/) { return absl::OkStatus(); }
  MapChoices Choices() { return {}; }
  void AddNeeds(ColumnNeeds& /*needs*/) const {}
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct SplineSpec {
  std::vector<uint32_t> knots;

  static constexpr std::string_view kName = "a spline";
  static constexpr std::array kTakes = {ColumnType::kNumber, ColumnType::kTimestamp};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> /*columns*/) { return absl::OkStatus(); }
  MapChoices Choices() { return {"knots", &knots}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct BinsSpec {
  std::vector<uint32_t> counts;
  std::vector<double> edges;

  static constexpr std::string_view kName = "a map of bins";
  static constexpr std::array kTakes = {ColumnType::kNumber, ColumnType::kTimestamp};
  static constexpr bool kReplacesDefault = true;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> columns);
  MapChoices Choices() { return {"bins", &counts}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

struct InteractionSpec {
  std::vector<uint32_t> knots;

  static constexpr std::string_view kName = "an interaction";
  static constexpr std::array kTakes = {ColumnType::kNumber, ColumnType::kCategory,
                                        ColumnType::kTimestamp};
  static constexpr bool kReplacesDefault = false;
  absl::Status Check() const;
  absl::Status Resolve(std::span<const std::string> columns);
  MapChoices Choices() { return {"pair knots", &knots}; }
  void AddNeeds(ColumnNeeds& needs) const;
  absl::Status Fit(const std::vector<size_t>& columns, MapFitter& fitter) const;
};

template <MapSpec... Kinds>
using OneMapSpecOf = std::variant<Kinds...>;

struct FeatureMapSpec {
  std::vector<std::string> columns;
  OneMapSpecOf<PolynomialSpec, GaussianSpec, BagOfWordsSpec, MeanWordVectorSpec, CharNgramsSpec,
               SplineSpec, BinsSpec, InteractionSpec>
      kind;

  std::span<const ColumnType> takes() const {
    return std::visit([](const auto& map) { return std::span<const ColumnType>(map.kTakes); },
                      kind);
  }
  bool Takes(ColumnType type) const { return std::ranges::count(takes(), type) > 0; }
  MapChoices Choices() {
    return std::visit([](auto& map) { return map.Choices(); }, kind);
  }
};

// The user's word vectors, as sent and not yet checked.
struct WordVectors {
  size_t dimension = 0;
  std::vector<std::string> words;
  std::vector<float> values;  // words x dimension
};

// How columns become features.
struct FeatureSpec {
  std::vector<DerivedColumn> derived;
  std::vector<FeatureMapSpec> maps;
  std::optional<bool> intercept;
  std::optional<bool> standardize;
  std::shared_ptr<const WordVectors> word_vectors;  // for training; null in a model's spec
  bool automatic = false;
  std::vector<std::string> increasing;
  std::vector<std::string> decreasing;
  std::optional<uint32_t> max_terms;
  std::optional<uint32_t> max_order;
  std::vector<std::string> no_interact;

  bool has_directions() const { return !increasing.empty() || !decreasing.empty(); }
  // 1 if the score must not fall as the column grows, -1 if it must not rise, else 0.
  double DirectionOf(const std::string& column) const {
    if (std::ranges::count(increasing, column) > 0) return 1;
    return std::ranges::count(decreasing, column) > 0 ? -1 : 0;
  }
};

}  // namespace linserve
