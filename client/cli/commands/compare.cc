#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/commands/log_flags.h"
#include "client/cli/output/comparison_text.h"
#include "client/cli/output/json.h"
#include "files/flags/file_flags.h"
#include "files/flags/spec_flags.h"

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
               file_.Argument(/*optional=*/true),
               TieMarginFlag(request_)}},
             SamplingFlags(request_),
             log_.Group(),
             file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    const bool logged = log_.Chosen(file_);
    const v1::ModelInfo model = connection.GetModel(model_);
    const v1::ModelInfo candidate = connection.GetModel(candidate_);
    request_.set_model(PinnedName(model));
    request_.set_candidate(PinnedName(candidate));
    v1::CompareResponse response;
    if (logged) {
      *request_.mutable_logged() = log_.range;
      connection.Check(
          connection.models().Compare(Call(connection).context(), request_, &response));
    } else {
      response = OnFile(connection, model, candidate);
    }
    for (const v1::Warning& warning : response.warnings()) Warn(Advice(warning));
    json ? PrintJson(response) : PrintComparison(response);
  }

 private:
  v1::CompareResponse OnFile(Connection& connection, const v1::ModelInfo& model,
                             const v1::ModelInfo& candidate) {
    ModelRows rows(
        OpenPath(file_.path), file_.options,
        {.targets = true, .sampling = !request_.plain_rows(), .weight = request_.weight_column()},
        model, &candidate);
    Call call(connection);
    v1::CompareStreamResponse reply;
    const auto stream = connection.models().CompareStream(call.context(), &reply);
    UploadRows<v1::CompareStreamRequest>(rows, call, *stream, request_, "comparing");
    CheckUpload(connection, stream->Finish(), rows.reader());
    return reply.response();
  }

  std::string model_;
  std::string candidate_;
  FileFlags file_;
  LoggedFlags log_;
  v1::CompareRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace linserve::cli
