#include <filesystem>

#include "client/cli/commands/binding.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/spec_flags.h"
#include "client/cli/commands/uploader.h"
#include "client/cli/failure.h"
#include "client/cli/output/advice.h"
#include "client/cli/output/console.h"
#include "client/cli/output/evaluation_text.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/report/report.h"
#include "client/cli/report/row_sample.h"

namespace linserve::cli {
namespace {

class EvaluateCommand : public Command {
 public:
  Usage Describe() override {
    const auto decision = [this]() -> v1::Decision& { return *request_.mutable_decision(); };
    return {
        "evaluate",
        "Compare a model's predictions with the targets in a file",
        "  linserve evaluate penguins test.csv\n"
        "  linserve evaluate churn test.csv --threshold 0.3 --report churn.html",
        {{"Evaluation",
          {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
           file_.Argument(),
           {"--weight", "COL", "A column of row weights", Store(weight_)},
           WeightMeaningFlag([this](auto meaning) { request_.set_weights_are(meaning); }),
           {"--by", "COL", "Add the figures for each value of this column", Store(by_)},
           {"--interval", "LEVEL", "Measure prediction intervals at this level (default: 0.9)",
            [this](const std::string& text) { request_.set_interval_level(NumberValue(text)); }},
           {"--top", "K", "Add how often the true class is among the K best",
            [this](const std::string& text) { request_.set_top_k(CountValue(text)); }},
           {"--abstain-below", "P", "Add the coverage and accuracy of labels at least this sure",
            [this](const std::string& text) { request_.set_abstain_below(NumberValue(text)); }},
           {"--report", "FILE.html", "Also write a page of plots that needs no network",
            Store(report_)},
           {"--curves", "", "With --json: add ROC, precision-recall and calibration curves",
            [this] { request_.set_curves(true); }}}},
         {"Decision", DecisionFlags(decision)},
         file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    if (std::error_code absent; std::filesystem::equivalent(report_, file_.options.path, absent)) {
      Fail("--report would overwrite {}, which holds the data", report_);
    }
    const v1::ModelInfo model = connection.GetModel(model_);
    request_.set_model(PinnedName(model));
    TableReader reader(ModelReadOptions(file_, model));
    std::vector<ColumnRequest> columns = ModelColumns(reader, file_, model, true);
    request_.set_weight_column(AddColumn(reader, weight_, Want::kNumbers, columns));
    request_.set_by(AddColumn(reader, by_, Want::kStrings, columns));
    reader.Start(std::move(columns));
    if (!report_.empty()) request_.set_curves(true);
    const v1::EvaluateResponse response = Evaluate(connection, reader);
    for (const std::string& warning : reader.TakeWarnings()) Warn(warning);
    for (const v1::Warning& warning : response.warnings()) Warn(Advice(warning));
    // The report comes first, so that `| head` cannot end the program before it is written.
    if (!report_.empty()) {
      WriteReport(report_, connection, model, request_.decision(), response,
                  sample_.Encode(reader));
    }
    if (json) return PrintJson(response);
    PrintEvaluation(response, DescribeRule(model, request_.decision()));
    if (!by_.empty()) PrintSegments(response, request_.by(), model.spec().loss().positive_class());
  }

 private:
  v1::EvaluateResponse Evaluate(Connection& connection, TableReader& reader) {
    ProgressBar bar;
    Call call(connection);
    v1::EvaluateStreamResponse reply;
    const auto stream = connection.models().EvaluateStream(call.context(), &reply);
    Uploader<v1::EvaluateStreamRequest> uploader(call, *stream);
    const auto observe = [this](const Row& row) {
      if (!report_.empty()) sample_.Offer(row);
    };
    for (bool first = true; const std::optional<Chunk> chunk = reader.Next(observe);
         first = false) {
      v1::EvaluateStreamRequest message;
      if (first) *message.mutable_request() = request_;
      FillTable(*chunk, *message.mutable_request()->mutable_table());
      if (!uploader.Send(std::move(message))) break;
      bar.Show("evaluating", reader.fraction_read(), fmt::format("{} rows", reader.rows_read()));
    }
    uploader.Close();
    connection.Check(stream->Finish(), request_.model(),
                     [&](int64_t row) { return reader.WhereIsRow(row); });
    return reply.response();
  }

  std::string model_;
  std::string weight_;
  std::string by_;
  std::string report_;
  RowSample sample_;
  FileFlags file_;
  v1::EvaluateRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeEvaluateCommand() { return std::make_unique<EvaluateCommand>(); }

}  // namespace linserve::cli
