#include "server/registry/postgres_connection.h"

#include <poll.h>

#include <algorithm>
#include <bit>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <libpq-fe.h>

#include "server/registry/postgres_url.h"

namespace linserve::server {
namespace {

constexpr int kPollMilliseconds = 100;
constexpr size_t kLargestKeptBuffer = size_t{4} << 20;
constexpr std::string_view kReadOnlyState = "25006";
constexpr int kBinaryFormat = 1;
// From PostgreSQL's catalogue. A parameter of no type takes its column's, text or bytea, whose
// binary forms are both the plain bytes.
constexpr Oid kInferredType = 0;
constexpr Oid kBigintType = 20;
constexpr Oid kIntegerType = 23;
constexpr Oid kDoubleType = 701;

// Parameters in PostgreSQL's binary form, in which numbers are big-endian.
struct WireParameters {
  explicit WireParameters(Parameters values) {
    numbers.reserve(values.size());
    for (const Parameter& value : values) std::visit([&](auto held) { Add(held); }, value);
  }

  void Add(int64_t value) { AddNumber(kBigintType, value); }
  void Add(double value) { AddNumber(kDoubleType, std::bit_cast<uint64_t>(value)); }
  void Add(Blob blob) { Add(blob.bytes); }
  void Add(std::string_view bytes, Oid type = kInferredType) {
    types.push_back(type);
    starts.push_back(bytes.empty() ? "" : bytes.data());  // a null pointer would send NULL
    lengths.push_back(static_cast<int>(bytes.size()));
    formats.push_back(kBinaryFormat);
  }
  void AddNumber(Oid type, uint64_t bits) {
    std::string& bytes = numbers.emplace_back();
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(bits >> shift);
    Add(bytes, type);
  }

  std::vector<std::string> numbers;
  std::vector<Oid> types;
  std::vector<const char*> starts;
  std::vector<int> lengths;
  std::vector<int> formats;
};

Field FieldAt(const PGresult* result, int row, int column) {
  const std::string_view bytes(PQgetvalue(result, row, column), PQgetlength(result, row, column));
  const Oid type = PQftype(result, column);
  if (type != kBigintType && type != kIntegerType && type != kDoubleType) {
    return {.bytes = std::string(bytes)};
  }
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<unsigned char>(byte);
  if (type == kDoubleType) return {.real = std::bit_cast<double>(bits)};
  return {.integer = type == kBigintType ? static_cast<int64_t>(bits) : static_cast<int32_t>(bits)};
}

std::string OnOneLine(const char* text) {
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
}

absl::Status StatementError(const PGresult* result) {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string cause = OnOneLine(primary ? primary : PQresultErrorMessage(result));
  const std::string_view code = state ? state : "08000";  // libpq's own errors have none
  if (code == "53100") {
    return ResourceExhausted("the registry's database has a full disk; free some space");
  }
  if (code == "22021") return InvalidArgument("the request holds text that is not valid");
  if (code == "XX001" || code == "XX002") {
    return absl::DataLossError(fmt::format("the registry's database is damaged: {}", cause));
  }
  // Connections, read-only standbys, conflicts, resources, locks, shutdowns and input or output.
  for (const char* passing : {"08", "25", "40", "53", "55", "57", "58"}) {
    if (!code.starts_with(passing)) continue;
    return absl::UnavailableError(fmt::format("the registry's database cannot go on: {}", cause));
  }
  return absl::InternalError(fmt::format("the registry's database failed: {}", cause));
}

}  // namespace

PostgresConnection::PostgresConnection(std::string url, Patience patience)
    : url_(std::move(url)), patience_(std::move(patience)), connection_(nullptr, PQfinish) {}

absl::Status PostgresConnection::Connect() {
  // What the URL says replaces what comes before it.
  const char* const keywords[] = {"connect_timeout",
                                  "keepalives_idle",
                                  "tcp_user_timeout",
                                  "fallback_application_name",
                                  "target_session_attrs",
                                  "dbname",
                                  nullptr};
  // Of several servers, only the primary will do. A single one may be a standby on purpose.
  const char* const role = NamesSeveralHosts(url_) ? "read-write" : "";
  const char* const values[] = {"3", "10", "10000", "linserve", role, url_.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keywords, values, /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK || PQsetnonblocking(connection_.get(), 1) != 0) {
    return Lost();
  }
  // By default notices go to standard error, among the log's JSON.
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char*) {}, nullptr);
  return absl::OkStatus();
}

absl::Status PostgresConnection::Lost() {
  const std::string cause = OnOneLine(PQerrorMessage(connection_.get()));
  connection_.reset();
  return absl::UnavailableError(fmt::format("the registry's database is unreachable: {}", cause));
}

absl::Status PostgresConnection::AwaitResult() {
  PGconn* connection = connection_.get();
  for (auto last_progress = std::chrono::steady_clock::now();;) {
    const int unsent = PQflush(connection);
    if (unsent < 0) return Lost();
    if (unsent == 0 && PQisBusy(connection) == 0) return absl::OkStatus();
    pollfd socket = {PQsocket(connection), static_cast<short>(POLLIN | (unsent ? POLLOUT : 0))};
    if (poll(&socket, 1, kPollMilliseconds) > 0) {
      if (PQconsumeInput(connection) == 0) return Lost();
      last_progress = std::chrono::steady_clock::now();
    } else if (auto status = patience_(std::chrono::steady_clock::now() - last_progress);
               !status.ok()) {
      connection_.reset();
      return status;
    }
  }
}

absl::StatusOr<PostgresConnection::Result> PostgresConnection::Receive() {
  Result last(nullptr, PQclear);
  absl::Status status;
  while (true) {
    RETURN_IF_ERROR(AwaitResult());
    Result next(PQgetResult(connection_.get()), PQclear);
    if (!next) break;
    if (PQresultStatus(next.get()) == PGRES_FATAL_ERROR) status.Update(StatementError(next.get()));
    const char* state = PQresultErrorField(next.get(), PG_DIAG_SQLSTATE);
    read_only_ = read_only_ || (state != nullptr && state == kReadOnlyState);
    last = std::move(next);
  }
  if (PQstatus(connection_.get()) != CONNECTION_OK) return Lost();
  RETURN_IF_ERROR(status);
  return last;
}

// A dump is restored into another table, database or cluster. A failover, or a recovery to an
// earlier time, starts another timeline, which the last checkpoint shows only a while later.
absl::StatusOr<std::string> PostgresConnection::Incarnation() {
  ASSIGN_OR_RETURN(const Rows rows,
                   Query("SELECT concat_ws('.', (pg_control_system()).system_identifier, "
                         "GREATEST((pg_control_checkpoint()).timeline_id, "
                         "(pg_control_recovery()).min_recovery_end_timeline), "
                         "(SELECT oid FROM pg_database WHERE datname = current_database()), "
                         "'models'::regclass::oid)",
                         {}));
  return rows.at(0).at(0).bytes;
}

absl::StatusOr<Rows> PostgresConnection::Query(const char* sql, Parameters values) {
  const WireParameters wire(values);
  if (PQsendQueryParams(connection_.get(), sql, static_cast<int>(values.size()), wire.types.data(),
                        wire.starts.data(), wire.lengths.data(), wire.formats.data(),
                        kBinaryFormat) == 0) {
    return Lost();
  }
  ASSIGN_OR_RETURN(const Result result, Receive());
  Rows rows(PQntuples(result.get()));
  for (int row = 0; row < static_cast<int>(rows.size()); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].push_back(FieldAt(result.get(), row, column));
      largest_value_ = std::max(largest_value_, rows[row].back().bytes.size());
    }
  }
  for (const int length : wire.lengths) largest_value_ = std::max<size_t>(largest_value_, length);
  return rows;
}

absl::Status PostgresConnection::Script(const char* sql) {
  return PQsendQuery(connection_.get(), sql) == 0 ? Lost() : Receive().status();
}

absl::Status PostgresConnection::Begin(const char* sql) {
  if (connection_) {
    // That the database closed an idle connection shows only when it is next used.
    absl::Status status = Script(sql);
    if (connection_) return status;
    RETURN_IF_ERROR(patience_({}));
  }
  RETURN_IF_ERROR(Connect());
  return Script(sql);
}

absl::Status PostgresConnection::Transact(const char* begin, const Store::Work& work) {
  const absl::Cleanup tidy = [&] {
    const PGTransactionStatusType state = PQtransactionStatus(connection_.get());
    if (state == PQTRANS_INTRANS || state == PQTRANS_INERROR) Script("ROLLBACK").IgnoreError();
    // libpq's buffers never shrink, so they would keep the size of the largest model for good.
    const bool swollen = std::exchange(largest_value_, 0) > kLargestKeptBuffer;
    // After a failover, the same name may lead to the new primary.
    if (std::exchange(read_only_, false) || swollen || state == PQTRANS_ACTIVE) connection_.reset();
  };
  RETURN_IF_ERROR(Begin(begin));
  RETURN_IF_ERROR(work(*this));
  return Script("COMMIT");
}

}  // namespace linserve::server
