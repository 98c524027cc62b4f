#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/output/table_writer.h"
#include "files/flags/file_flags.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

// A terminal also gets the shares that the CSV leaves to --json.
void PrintColumnDrifts(const v1::Drift& drift, bool raw) {
  const bool for_people = OutputIsTerminal() && !raw;
  std::vector<std::string> header = {"column",  "drifted",     "psi",
                                     "p_value", "score_shift", "out_of_range"};
  if (for_people) header.insert(header.end(), {"missing", "unseen"});
  const auto table = MakeTableWriter(header, raw);
  for (const v1::ColumnDrift& column : drift.columns()) {
    table->Text(column.column());
    table->Text(column.drifted() ? "true" : "false");
    for (const double figure :
         {column.psi(), column.p_value(), column.score_shift(), column.out_of_range()}) {
      table->Number(figure);
    }
    if (!for_people) continue;
    table->Number(column.missing());
    table->Number(column.unseen());
  }
  table->Finish();
  FlushOutput();
}

void NoteDriftSummary(const v1::Drift& drift) {
  const auto drifted = std::count_if(drift.columns().begin(), drift.columns().end(),
                                     [](const v1::ColumnDrift& one) { return one.drifted(); });
  Note(fmt::format(
      "{}@{}: {} of {} columns drifted in {} rows{}", drift.name(), drift.version(), drifted,
      drift.columns_size(), drift.rows(),
      drift.has_start_time() ? " predicted since " + TimeText(drift.start_time()) : ""));
  Note(fmt::format("the mean score of {} moved by {}; its standard deviation in training was {}",
                   drift.output(), Figure(drift.score_shift()), Figure(drift.score_deviation())));
  if (!drift.has_expected_accuracy()) return;
  Note(fmt::format("the accuracy to expect is {:.3f}, against {:.3f} on the training rows",
                   drift.expected_accuracy(), drift.baseline_expected_accuracy()));
}

class DriftCommand : public Command {
 public:
  Usage Describe() override {
    Flag file = file_.Argument();
    file.value_name = "(optional)";
    file.handler = [this, read = std::get<Flag::Value>(file.handler)](const std::string& path) {
      has_file_ = true;
      read(path);
    };
    return {"drift",
            "Compare a file, or recent traffic, with a model's training rows",
            "  linserve drift churn this-month.csv\n"
            "  linserve drift churn --minutes 120 --check",
            {{"Drift",
              {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
               file,
               {"--minutes", "N", "With no file: only the traffic of the last N minutes' windows",
                [this](const std::string& text) { minutes_ = CountValue(text); }},
               {"--check", "", "Exit with code 3 if a column has drifted, or rows went uncounted",
                Store(check_)},
               {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw_)}}},
             file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    if (has_file_ && minutes_) Fail("--minutes is for traffic, so leave out either it or the file");
    if (has_file_) {
      Report(Measure(connection), json);
      return;
    }
    v1::GetDriftRequest request;
    request.set_model(model_);
    request.set_minutes(minutes_.value_or(0));
    v1::GetDriftResponse response;
    connection.Check(connection.models().GetDrift(Call(connection).context(), request, &response),
                     model_);
    Report(response, json);
  }

 private:
  template <typename Response>
  void Report(const Response& response, bool json) {
    const v1::Drift& drift = response.drift();
    if (check_ && (drift.drifted() || drift.uncounted_rows() > 0)) exit_code = kDeclinedExitCode;
    json ? PrintJson(response) : PrintColumnDrifts(drift, raw_);
    const std::string version = fmt::format("{}@{}", drift.name(), drift.version());
    if (drift.uncounted_rows() > 0) {
      Warn(
          fmt::format("{} is not being counted: the server had no room for {} of its rows. Raise "
                      "its --max-memory, or serve fewer versions.",
                      version, drift.uncounted_rows()));
    } else if (drift.rows() == 0) {
      Warn(fmt::format("{} has predicted no rows lately, so there is nothing to compare", version));
    } else if (drift.too_few_rows()) {
      Warn(fmt::format("too few rows to say whether {} has drifted: {}", version, drift.rows()));
    } else if (!json) {
      NoteDriftSummary(drift);
    }
  }

  v1::MeasureDriftResponse Measure(Connection& connection) {
    const v1::ModelInfo model = connection.GetModel(model_);
    ModelRows rows(OpenPath(file_.path), file_.options, {}, model);
    v1::MeasureDriftRequest request;
    request.set_model(PinnedName(model));
    Call call(connection);
    v1::MeasureDriftStreamResponse reply;
    const auto stream = connection.models().MeasureDriftStream(call.context(), &reply);
    UploadRows<v1::MeasureDriftStreamRequest>(rows, call, *stream, request, "measuring");
    CheckUpload(connection, stream->Finish(), rows.reader(), model_);
    return reply.response();
  }

  std::string model_;
  FileFlags file_;
  bool has_file_ = false;
  std::optional<uint32_t> minutes_;
  bool check_ = false;
  bool raw_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeDriftCommand() { return std::make_unique<DriftCommand>(); }

}  // namespace linserve::cli
