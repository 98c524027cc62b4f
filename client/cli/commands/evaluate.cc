#include <filesystem>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/commands/log_flags.h"
#include "client/cli/output/console.h"
#include "client/cli/output/evaluation_text.h"
#include "client/cli/output/json.h"
#include "client/cli/output/log_text.h"
#include "client/cli/output/model_text.h"
#include "client/cli/report/report.h"
#include "client/cli/report/row_sample.h"
#include "files/flags/advice.h"
#include "files/flags/call_flags.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

class EvaluateCommand : public Command {
 public:
  Usage Describe() override {
    std::vector<FlagGroup> groups = flags_.Groups();
    std::vector<Flag>& first = groups.front().flags;
    first.insert(first.begin(), {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
                                 flags_.file.Argument(/*optional=*/true)});
    first.push_back({"--report", "FILE.html", "Also write a page of plots that needs no network",
                     Store(report_)});
    groups.insert(groups.end() - 1, log_.Group());
    return {"evaluate", "Compare a model's predictions with the targets in a file",
            "  linserve evaluate penguins test.csv\n"
            "  linserve evaluate churn test.csv --threshold 0.3 --report churn.html",
            groups};
  }

  void Run(Connection& connection, bool json) override {
    if (std::error_code absent; std::filesystem::equivalent(report_, flags_.file.path, absent)) {
      Fail("--report would overwrite {}, which holds the data", report_);
    }
    const bool logged = log_.Chosen(flags_.file);
    if (logged && !report_.empty()) Fail("--report draws the rows of a file, and not --logged");
    const v1::ModelInfo model = connection.GetModel(model_);
    v1::EvaluateRequest& request = flags_.request;
    request.set_model(PinnedName(model));
    const v1::EvaluateResponse response = logged ? OfLog(connection) : OfFile(connection, model);
    if (json) return PrintJson(response);
    PrintEvaluation(response, DescribeRule(model, request.decision()));
    PrintLogDays(response.days());
    if (request.by().empty()) return;
    PrintSegments(response, request.by(), model.spec().loss().positive_class());
  }

 private:
  v1::EvaluateResponse OfLog(Connection& connection) {
    *flags_.request.mutable_logged() = log_.range;
    v1::EvaluateResponse response;
    connection.Check(
        connection.models().Evaluate(Call(connection).context(), flags_.request, &response));
    for (const v1::Warning& warning : response.warnings()) Warn(Advice(warning));
    return response;
  }

  v1::EvaluateResponse OfFile(Connection& connection, const v1::ModelInfo& model) {
    v1::EvaluateRequest& request = flags_.request;
    if (!report_.empty()) request.set_curves(true);
    ModelRows rows(OpenPath(flags_.file.path), flags_.file.options,
                   {.targets = true,
                    .sampling = !request.plain_rows(),
                    .weight = request.weight_column(),
                    .by = request.by()},
                   model);
    v1::EvaluateResponse response = Evaluate(connection, rows);
    for (const v1::Warning& warning : response.warnings()) Warn(Advice(warning));
    // The report comes first, so that `| head` cannot end the program before it is written.
    if (!report_.empty()) {
      WriteReport(report_, connection, model, request.decision(), response,
                  sample_.Encode(rows.reader()));
      Note(fmt::format("the report is in {}", report_));
    }
    return response;
  }

  v1::EvaluateResponse Evaluate(Connection& connection, ModelRows& rows) {
    Call call(connection);
    v1::EvaluateStreamResponse reply;
    const auto stream = connection.models().EvaluateStream(call.context(), &reply);
    const auto observe = [this](const Row& row) {
      if (!report_.empty()) sample_.Offer(row);
    };
    UploadRows<v1::EvaluateStreamRequest>(rows, call, *stream, flags_.request, "evaluating",
                                          observe);
    CheckUpload(connection, stream->Finish(), rows.reader(), flags_.request.model());
    return reply.response();
  }

  std::string model_;
  std::string report_;
  RowSample sample_;
  EvaluateFlags flags_;
  LoggedFlags log_;
};

}  // namespace

std::unique_ptr<Command> MakeEvaluateCommand() { return std::make_unique<EvaluateCommand>(); }

}  // namespace linserve::cli
