#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace linserve {

// The values are those of the API's Loss.
enum class LossKind {
  kUnspecified,
  kSquared,
  kLogistic,
  kHinge,
  kSquaredHinge,
  kExponential,
  kPerceptron,
  kPoisson,
  kGamma,
  kTweedie,
  kQuantile,
  kHuber,
  kNegativeBinomial,
  kBinomial,
};

enum class LinkKind { kUnspecified, kIdentity, kLog, kLogit };
enum class Multiclass { kUnspecified, kSoftmax, kOneVsAll };

// It mirrors the API's LossSpec, whose comments define every field.
struct LossSpec {
  LossKind kind = LossKind::kUnspecified;
  Multiclass multiclass = Multiclass::kUnspecified;  // stays so for two classes with one score
  std::optional<std::string> positive_class;
  std::map<std::string, double> class_weights;
  bool balance_classes = false;
  bool calibrate = false;
  std::optional<double> power;
  std::optional<double> quantile;
  std::optional<double> delta;
  bool log_target = false;
  std::optional<double> theta;
  LinkKind link = LinkKind::kUnspecified;
  std::vector<double> bounds;

  // Whether this is the squared loss under a link other than the identity.
  bool linked_squares() const { return link > LinkKind::kIdentity && kind <= LossKind::kSquared; }
};

}  // namespace linserve
