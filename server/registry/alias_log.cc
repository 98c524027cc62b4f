#include "server/registry/alias_log.h"

#include <utility>

#include <absl/time/clock.h>

#include "server/registry/catalog.h"

#define LINSERVE_MOVE_COLUMNS \
  "step, alias, version, candidate, share, cause, micros, previous, COALESCE(shadow, 0), name"
#define LINSERVE_MOVES " FROM moves LEFT JOIN shadows USING (name, step, micros) "
#define LINSERVE_SELECT_MOVES "SELECT " LINSERVE_MOVE_COLUMNS LINSERVE_MOVES
#define LINSERVE_SELECT_LATEST_MOVES LINSERVE_SELECT_MOVES "JOIN aliases USING (name, alias, step) "

namespace linserve::server {
namespace {

AliasMove ToMove(const Row& row) {
  return {.step = row[0].integer,
          .alias = row[1].bytes,
          .target = {row[2].integer, row[3].integer, row[4].real, row[8].integer},
          .cause = static_cast<MoveCause>(row[5].integer),
          .micros = row[6].integer,
          .previous = row[7].integer};
}

}  // namespace

AliasLog::AliasLog(Transaction& transaction, std::string name, Author author)
    : transaction_(transaction), name_(std::move(name)), author_(std::move(author)) {}

absl::StatusOr<std::map<std::string, Aliases>> AliasLog::OfEveryModel(Transaction& transaction) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction.Query(LINSERVE_SELECT_LATEST_MOVES "WHERE version > 0", {}));
  std::map<std::string, Aliases> models;
  for (const Row& row : rows) {
    const AliasMove move = ToMove(row);
    models[row.back().bytes][move.alias] = move.target;
  }
  return models;
}

absl::StatusOr<Aliases> AliasLog::Current() {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query(LINSERVE_SELECT_LATEST_MOVES "WHERE name = $1 AND version > 0", {name_}));
  Aliases aliases;
  for (const Row& row : rows) {
    const AliasMove move = ToMove(row);
    aliases[move.alias] = move.target;
  }
  return aliases;
}

absl::StatusOr<AliasMove> AliasLog::Latest(const std::string& alias) {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query(LINSERVE_SELECT_LATEST_MOVES "WHERE name = $1 AND alias = $2",
                                      {name_, alias}));
  return rows.empty() ? AliasMove{} : ToMove(rows[0]);
}

absl::StatusOr<std::vector<AliasMove>> AliasLog::History(const HistoryQuery& query) {
  static_assert(static_cast<int>(MoveCause::kDelete) == 5);
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query(
          "SELECT " LINSERVE_MOVE_COLUMNS ", COALESCE(comparison, ''), COALESCE(who, ''), "
          "COALESCE(reason, '')" LINSERVE_MOVES "LEFT JOIN evidence USING (name, step, micros) "
          "LEFT JOIN authors USING (name, step, micros) WHERE name = $1 "
          "AND ($2 = '' OR alias = $2) AND ($3 = 1 OR alias <> '' AND cause <= 5) AND step < $4 "
          "ORDER BY step DESC LIMIT $5",
          {name_, query.alias, int64_t{query.all_changes}, query.before, query.count}));
  std::vector<AliasMove> moves;
  moves.reserve(rows.size());
  for (const Row& row : rows) {
    AliasMove& move = moves.emplace_back(ToMove(row));
    move.evidence = row[10].bytes;
    move.author = {.who = row[11].bytes, .reason = row[12].bytes};
  }
  return moves;
}

absl::StatusOr<std::set<std::string>> AliasLog::Protected() {
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query("SELECT alias FROM protections WHERE name = $1", {name_}));
  std::set<std::string> aliases;
  for (const Row& row : rows) aliases.insert(row[0].bytes);
  return aliases;
}

absl::Status AliasLog::Protect(const std::string& alias, bool on) {
  ASSIGN_OR_RETURN(const std::set<std::string> already, Protected());
  ASSIGN_OR_RETURN(const AliasMove latest, Latest(alias));
  if (latest.target.version == 0 && !already.contains(alias)) return NoSuchAlias(alias);
  if (already.contains(alias) == on) return absl::OkStatus();
  RETURN_IF_ERROR(
      transaction_.Execute(on ? "INSERT INTO protections VALUES ($1, $2)"
                              : "DELETE FROM protections WHERE name = $1 AND alias = $2",
                           {name_, alias}));
  const MoveCause cause = on ? MoveCause::kProtect : MoveCause::kUnprotect;
  return Append({.alias = alias, .target = latest.target, .cause = cause}).status();
}

absl::Status AliasLog::Note(int64_t version, MoveCause cause) {
  return Append({.target = {.version = version}, .cause = cause}).status();
}

absl::Status AliasLog::NoSuchAlias(const std::string& alias) {
  return Catalog(transaction_).NotFound(name_, fmt::format("alias '{}'", alias));
}

absl::Status AliasLog::Move(const std::string& alias, const AliasTarget& target, MoveCause cause,
                            std::string_view evidence) {
  ASSIGN_OR_RETURN(const AliasMove latest, Latest(alias));
  if (latest.target == target) return absl::OkStatus();
  const AliasMove move{.alias = alias,
                       .target = target,
                       .cause = cause,
                       .previous = latest.step,
                       .evidence = std::string(evidence)};
  // A shadow changes no reply, so a protection does not concern it.
  if (latest.target.WithoutShadow() != target.WithoutShadow()) RETURN_IF_ERROR(CheckMayMove(move));
  return Apply(move);
}

absl::Status AliasLog::RollBack(const std::string& alias) {
  ASSIGN_OR_RETURN(const AliasMove latest, Latest(alias));
  if (latest.step == 0) return NoSuchAlias(alias);
  ASSIGN_OR_RETURN(const AliasMove earlier, Before(latest));
  // Taking over the earlier move's link makes the next rollback go further back.
  if (earlier.step != 0) {
    const AliasMove move{.alias = alias,
                         .target = earlier.target,
                         .cause = MoveCause::kRollback,
                         .previous = earlier.previous};
    RETURN_IF_ERROR(CheckMayMove(move));
    return Apply(move);
  }
  return absl::FailedPreconditionError(
      fmt::format("{}@{} has no earlier version to roll back to", name_, alias));
}

absl::StatusOr<AliasMove> AliasLog::Before(const AliasMove& latest) {
  for (int64_t step = latest.previous; step != 0;) {
    ASSIGN_OR_RETURN(AliasMove earlier, At(step));
    ASSIGN_OR_RETURN(const bool servable, IsServable(earlier.target));
    earlier.target.shadow = 0;
    if (servable && earlier.target != latest.target.WithoutShadow()) return earlier;
    step = earlier.previous;
  }
  return AliasMove{};
}

absl::StatusOr<std::set<int64_t>> AliasLog::NeededVersions() {
  // A deleted alias counts too, since a rollback brings it back.
  ASSIGN_OR_RETURN(const Rows rows,
                   transaction_.Query(LINSERVE_SELECT_LATEST_MOVES "WHERE name = $1", {name_}));
  std::set<int64_t> numbers;
  for (const Row& row : rows) {
    const AliasMove latest = ToMove(row);
    ASSIGN_OR_RETURN(const AliasMove earlier, Before(latest));
    for (const AliasTarget& target : {latest.target, earlier.target})
      numbers.insert({target.version, target.candidate, target.shadow});
  }
  numbers.erase(0);
  return numbers;
}

absl::Status AliasLog::RemoveAll() {
  ASSIGN_OR_RETURN(const Aliases aliases, Current());
  for (const auto& entry : aliases) RETURN_IF_ERROR(Move(entry.first, {}, MoveCause::kDelete));
  return transaction_.Execute("DELETE FROM aliases WHERE name = $1", {name_});
}

absl::StatusOr<AliasMove> AliasLog::At(int64_t step) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      transaction_.Query(LINSERVE_SELECT_MOVES "WHERE name = $1 AND step = $2 AND previous < step",
                         {name_, step}));
  if (rows.empty()) return absl::DataLossError(fmt::format("the history of {} is damaged", name_));
  return ToMove(rows[0]);
}

absl::StatusOr<bool> AliasLog::IsServable(const AliasTarget& target) {
  Catalog catalog(transaction_);
  ASSIGN_OR_RETURN(const bool has_version, catalog.Has({name_, target.version}));
  if (!has_version || target.candidate == 0) return has_version;
  return catalog.Has({name_, target.candidate});
}

absl::Status AliasLog::CheckMayMove(const AliasMove& move) {
  ASSIGN_OR_RETURN(const std::set<std::string> aliases, Protected());
  if (!aliases.contains(move.alias)) return absl::OkStatus();
  const bool by_hand = move.cause == MoveCause::kSet || move.cause == MoveCause::kRollback;
  if (!by_hand || move.target.version == 0) {
    return absl::FailedPreconditionError(
        fmt::format("{}@{} is protected, so neither it nor its version can be deleted; end the "
                    "protection first",
                    name_, move.alias));
  }
  if (!move.evidence.empty() || !author_.reason.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "{}@{} is protected; promote a version on evidence, or give a reason for the move", name_,
      move.alias));
}

absl::Status AliasLog::Apply(const AliasMove& move) {
  ASSIGN_OR_RETURN(const int64_t step, Append(move));
  return transaction_.Execute(
      "INSERT INTO aliases VALUES ($1, $2, $3) ON CONFLICT (name, alias) DO UPDATE SET step = $3",
      {name_, move.alias, step});
}

absl::StatusOr<int64_t> AliasLog::Append(const AliasMove& entry) {
  ASSIGN_OR_RETURN(
      const Rows next,
      transaction_.Query("SELECT COALESCE(MAX(step), 0) + 1 FROM moves WHERE name = $1", {name_}));
  const int64_t step = next.at(0).at(0).integer;
  const int64_t micros = absl::ToUnixMicros(absl::Now());
  if (!entry.evidence.empty()) {
    RETURN_IF_ERROR(transaction_.Execute("INSERT INTO evidence VALUES ($1, $2, $3, $4)",
                                         {name_, step, micros, Blob{entry.evidence}}));
  }
  if (!author_.who.empty() || !author_.reason.empty()) {
    RETURN_IF_ERROR(transaction_.Execute("INSERT INTO authors VALUES ($1, $2, $3, $4, $5)",
                                         {name_, step, micros, author_.who, author_.reason}));
  }
  const AliasTarget& target = entry.target;
  if (target.shadow != 0) {
    RETURN_IF_ERROR(transaction_.Execute("INSERT INTO shadows VALUES ($1, $2, $3, $4)",
                                         {name_, step, micros, target.shadow}));
  }
  RETURN_IF_ERROR(transaction_.Execute(
      "INSERT INTO moves VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
      {name_, step, entry.alias, target.version, target.candidate, target.share,
       static_cast<int64_t>(entry.cause), micros, entry.previous}));
  return step;
}

}  // namespace linserve::server
