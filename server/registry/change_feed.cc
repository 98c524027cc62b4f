#include "server/registry/change_feed.h"

#include <random>

namespace linserve::server {
namespace {

constexpr int64_t kKeptChanges = 10'000;

}  // namespace

absl::Status ChangeFeed::Append(const std::string& name) {
  std::random_device random;
  const int64_t stamp = std::uniform_int_distribution<int64_t>()(random);
  ASSIGN_OR_RETURN(const Rows added,
                   transaction_.Query("INSERT INTO changes SELECT COALESCE(MAX(number), 0) + 1, "
                                      "$1, $2 FROM changes RETURNING number",
                                      {stamp, name}));
  return transaction_.Execute("DELETE FROM changes WHERE number = $1",
                              {added.at(0).at(0).integer - kKeptChanges});
}

absl::StatusOr<ChangeFeed::News> ChangeFeed::Since(const FeedPosition& position) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT number, stamp, name FROM changes "
                                      "WHERE number >= LEAST($1, (SELECT MAX(number) "
                                      "FROM changes)) ORDER BY number",
                                      {position.number}));
  if (rows.empty()) return absl::DataLossError("the registry's table 'changes' is empty");
  News news{{rows.back()[0].integer, rows.back()[1].integer}};
  if (rows[0][0].integer != position.number || rows[0][1].integer != position.stamp) return news;
  news.names.emplace();
  for (size_t i = 1; i < rows.size(); ++i) news.names->insert(rows[i][2].bytes);
  return news;
}

}  // namespace linserve::server
