#include "client/cli/commands/commands.h"
#include "client/cli/commands/comparison_rows.h"
#include "client/cli/commands/spec_flags.h"
#include "client/cli/output/comparison_text.h"
#include "client/cli/output/json.h"

namespace linserve::cli {
namespace {

class CompareCommand : public Command {
 public:
  Usage Describe() override {
    return {"compare",
            "Say which of two versions predicts a file better, and what changed",
            "  linserve compare churn churn@4 march.csv",
            {{"Comparison",
              {{"MODEL", "", "The version to beat: NAME, NAME@3 or NAME@alias", Store(model_)},
               {"CANDIDATE", "", "The version that may be better", Store(candidate_)},
               file_.Argument(),
               TieMarginFlag(request_),
               {"--weight", "COL", "A column of row weights", Store(weight_)},
               WeightMeaningFlag([this](auto meaning) { request_.set_weights_are(meaning); })}},
             file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    const v1::ModelInfo model = connection.GetModel(model_);
    const v1::ModelInfo candidate = connection.GetModel(candidate_);
    request_.set_model(PinnedName(model));
    request_.set_candidate(PinnedName(candidate));
    ComparisonRows rows(file_, model, candidate, weight_);
    Call call(connection);
    v1::CompareStreamResponse reply;
    const auto stream = connection.models().CompareStream(call.context(), &reply);
    rows.Upload<v1::CompareStreamRequest>(call, *stream, request_);
    const grpc::Status status = stream->Finish();
    rows.Check(connection, status, reply.response());
    json ? PrintJson(reply.response()) : PrintComparison(reply.response());
  }

 private:
  std::string model_;
  std::string candidate_;
  std::string weight_;
  FileFlags file_;
  v1::CompareRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace linserve::cli
