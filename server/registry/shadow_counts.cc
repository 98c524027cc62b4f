#include "server/registry/shadow_counts.h"

#include <algorithm>
#include <limits>

namespace linserve::server {

void ShadowCounts::Add(const ShadowCounts& more) {
  scored += more.scored;
  disagreements += more.disagreements;
  distances = std::min(distances + more.distances, std::numeric_limits<double>::max());
  farthest = std::max(farthest, more.farthest);
  skipped += more.skipped;
  failed += more.failed;
}

absl::Status AddShadowCounts(Transaction& transaction, const ShadowPair& pair,
                             ShadowCounts counts) {
  ASSIGN_OR_RETURN(const ShadowCounts earlier, ReadShadowCounts(transaction, pair));
  counts.Add(earlier);
  return transaction.Execute(
      "INSERT INTO shadow_counts VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "
      "ON CONFLICT (name, version, shadow) DO UPDATE SET scored = $4, disagreements = $5, "
      "distances = $6, farthest = $7, skipped = $8, failed = $9",
      {pair.served.name, pair.served.number, pair.shadow, counts.scored, counts.disagreements,
       counts.distances, counts.farthest, counts.skipped, counts.failed});
}

absl::StatusOr<ShadowCounts> ReadShadowCounts(Transaction& transaction, const ShadowPair& pair) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction.Query("SELECT scored, disagreements, distances, farthest, skipped, failed "
                        "FROM shadow_counts WHERE name = $1 AND version = $2 AND shadow = $3",
                        {pair.served.name, pair.served.number, pair.shadow}));
  if (rows.empty()) return ShadowCounts{};
  const Row& row = rows[0];
  return ShadowCounts{.scored = row[0].integer,
                      .disagreements = row[1].integer,
                      .distances = row[2].real,
                      .farthest = row[3].real,
                      .skipped = row[4].integer,
                      .failed = row[5].integer};
}

absl::StatusOr<std::vector<std::string>> ShadowedModels(Transaction& transaction) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction.Query("SELECT DISTINCT name FROM shadow_counts ORDER BY name", {}));
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.push_back(row[0].bytes);
  return names;
}

}  // namespace linserve::server
