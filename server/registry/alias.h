#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace linserve::server {

// Where an alias points: to one version, or to two that share its traffic.
struct AliasTarget {
  int64_t version = 0;    // 0 for nowhere
  int64_t candidate = 0;  // 0 without a split
  double share = 0;       // the candidate's
  int64_t shadow = 0;     // a version that scores the same rows and serves none, or 0

  bool operator==(const AliasTarget&) const = default;
  bool Includes(int64_t number) const { return version == number || candidate == number; }
  bool Needs(int64_t number) const { return Includes(number) || shadow == number; }
  AliasTarget WithoutShadow() const { return {version, candidate, share}; }
  // The versions that it needs.
  std::vector<int64_t> Versions() const;

  // The version for one call. A key always lands on the same side, on every server, and stays with
  // the candidate as its share grows. Without a key the side is drawn at random.
  int64_t Route(std::string_view model, std::string_view key) const;
};

using Aliases = std::map<std::string, AliasTarget, std::less<>>;

// The values are stored, and are those of the API's MoveCause.
enum class MoveCause {
  kTrain = 1,
  kImport,
  kSet,
  kRollback,
  kDelete,
  kProtect,
  kUnprotect,
  kPrune,
  kStartLog,
  kStopLog,
  kForget,
  kEraseLog
};

// Who asks for a change, and why.
struct Author {
  std::string who;
  std::string reason;
};

// One entry in a model's history. Without an alias, its target is a version that was stored or
// deleted.
struct AliasMove {
  int64_t step = 0;  // counts the model's moves from 1
  std::string alias;
  AliasTarget target;
  MoveCause cause = MoveCause::kSet;
  int64_t micros = 0;
  int64_t previous = 0;  // the step that a rollback returns to, or 0
  std::string evidence;  // in the history of a promotion: a serialised v1::Comparison
  Author author;
};

// A part of a model's history.
struct HistoryQuery {
  std::string alias;                                     // empty for all
  bool all_changes = false;                              // or only the moves of aliases
  int64_t before = std::numeric_limits<int64_t>::max();  // a step
  int64_t count = 0;
};

}  // namespace linserve::server
