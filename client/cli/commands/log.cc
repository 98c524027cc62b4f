#include <cmath>
#include <optional>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/log_flags.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/log_text.h"
#include "client/cli/output/table_writer.h"
#include "files/read/number.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

// A number is written as one only where that keeps its spelling, which a long integer would lose.
void WriteLoggedCell(const std::string& cell, v1::ColumnType type, TableWriter& table) {
  const std::optional<double> value =
      type == v1::COLUMN_TYPE_NUMBER ? ParsePlainNumber(cell) : std::nullopt;
  if (cell.empty()) return table.Number(NAN);
  value&& std::abs(*value) < 1e15 ? table.Number(*value) : table.Text(cell);
}

class LogCommand : public Command {
 public:
  Usage Describe() override {
    using Text = const std::string&;
    std::vector<Flag> listing = RangeFlags(range_);
    listing.push_back(
        {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw_)});
    return {"log",
            "Keep a log of a model's predictions, or list its rows",
            "  linserve log churn --start --id customer --keep-days 120\n"
            "  linserve log churn --since 7d > week.csv\n"
            "  linserve log churn --status\n"
            "  linserve log churn --forget C-1042",
            {{"The log",
              {{"NAME", "", "The model's name", Store(*request_.mutable_name())},
               {"--start", "", "Start the log, or change its settings", Store(start_)},
               {"--id", "COL", "The column that identifies each predicted row",
                Store(*settings_.mutable_id_column())},
               {"--keep-days", "N", "How long a row stays (default: 90)",
                [this](Text text) { settings_.set_keep_days(NumberValue(text)); }},
               {"--max-bytes", "N", "What all rows may take (default: 1073741824)",
                [this](Text text) { settings_.set_max_bytes(BytesValue(text)); }},
               {"--stop", "", "Log no more rows; those in the log stay until they expire",
                Store(stop_)},
               {"--forget", "ID", "Erase the rows with this id", Store(*forgotten_.mutable_ids())},
               {"--erase", "", "Erase every row", Store(erase_)},
               ReasonFlag(request_),
               {"--status", "", "Show the settings, the counts and the live error by day",
                Store(status_)}}},
             {"Listing", listing}}};
  }

  void Run(Connection& connection, bool json) override {
    const bool forget = !forgotten_.ids().empty();
    const int actions = start_ + stop_ + forget + erase_ + status_;
    if (actions > 1) Fail("give only one of --start, --stop, --forget, --erase and --status");
    if (!start_ && settings_.ByteSizeLong() > 0)
      Fail("--id, --keep-days and --max-bytes need --start");
    if (actions > 0 && (raw_ || range_.ByteSizeLong() > 0))
      Fail("--since, --until and --raw are only for listing the rows");
    if ((actions == 0 || status_) && !request_.reason().empty()) Fail("--reason needs a change");
    if (actions == 0) return List(connection, json);
    if (status_) return Status(connection, json);
    if (start_) *request_.mutable_start() = settings_;
    if (stop_) request_.set_stop(true);
    if (forget) *request_.mutable_forget() = forgotten_;
    if (erase_) request_.set_erase(true);
    v1::SetLogResponse response;
    connection.Check(connection.models().SetLog(Call(connection).context(), request_, &response),
                     request_.name());
    if (json) return PrintJson(response);
    if (forget || erase_) Print(fmt::format("{} rows were erased.\n", response.erased_rows()));
    PrintLogState(request_.name(), response.log());
  }

 private:
  static uint64_t BytesValue(const std::string& text) {
    const double bytes = NumberValue(text);
    if (bytes < 0 || bytes > 1e18 || bytes != std::floor(bytes))
      Fail("{} is no number of bytes", text);
    return static_cast<uint64_t>(bytes);
  }

  v1::GetLogResponse GetLog(Connection& connection) const {
    v1::GetLogRequest request;
    request.set_name(request_.name());
    v1::GetLogResponse response;
    connection.Check(connection.models().GetLog(Call(connection).context(), request, &response),
                     request.name());
    return response;
  }

  void Status(Connection& connection, bool json) const {
    const v1::GetLogResponse response = GetLog(connection);
    if (json) return PrintJson(response);
    if (!response.has_log()) return Print(fmt::format("{} has no log.\n", request_.name()));
    PrintLogState(request_.name(), response.log());
    PrintLogDays(response.log().days());
  }

  void List(Connection& connection, bool json) const {
    v1::ListLoggedRowsRequest request;
    request.set_name(request_.name());
    *request.mutable_range() = range_;
    std::unique_ptr<TableWriter> table;
    do {
      v1::ListLoggedRowsResponse page;
      connection.Check(
          connection.models().ListLoggedRows(Call(connection).context(), request, &page),
          request.name());
      if (table == nullptr) {
        const std::vector<std::string> header(page.columns().begin(), page.columns().end());
        if (json) Print(R"({"rows": )");
        table = json ? MakeJsonWriter(header) : MakeTableWriter(header, raw_);
      }
      for (int i = 0; i < page.cells_size(); ++i)
        WriteLoggedCell(page.cells(i), page.types(i % page.types_size()), *table);
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    table->Finish();
    if (json) Print("}\n");
    if (const uint64_t dropped = GetLog(connection).log().dropped_rows(); dropped > 0)
      Warn(fmt::format("{} predicted rows were dropped, and are not in the log", dropped));
  }

  v1::SetLogRequest request_;
  v1::LogSettings settings_;
  v1::LoggedIds forgotten_;
  v1::LogRange range_;
  bool start_ = false;
  bool stop_ = false;
  bool erase_ = false;
  bool status_ = false;
  bool raw_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeLogCommand() { return std::make_unique<LogCommand>(); }

}  // namespace linserve::cli
