#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/output/json.h"
#include "files/flags/call_flags.h"
#include "files/text/failure.h"
#include "files/text/names.h"

namespace linserve::cli {
namespace {

void PrintLabelCounts(const v1::LabelResponse& counts) {
  Print(fmt::format("Labels: {} added, {} corrected, {} unchanged, {} with an unknown id.\n",
                    counts.added(), counts.corrected(), counts.unchanged(), counts.unknown()));
  if (counts.unknown() > 0) {
    const std::vector<std::string> ids(counts.unknown_ids().begin(), counts.unknown_ids().end());
    Warn(fmt::format("labels whose ids are not in the log were not kept, such as {}",
                     QuotedList(ids)));
  }
  if (counts.repeated_rows() > 0)
    Warn(fmt::format("{} rows repeat an id, and the last one counts", counts.repeated_rows()));
  if (counts.empty_rows() > 0)
    Warn(fmt::format("{} rows have no id or no target", counts.empty_rows()));
}

class LabelCommand : public Command {
 public:
  Usage Describe() override {
    return {"label",
            "Join outcomes to the rows in a model's log, by id",
            "  linserve label churn outcomes.csv",
            {{"Labels",
              {{"NAME", "", "The model's name", Store(*flags_.request.mutable_model())},
               flags_.file.Argument()}},
             flags_.file.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    const v1::ModelInfo model = connection.GetModel(flags_.request.model());
    flags_.request.set_model(PinnedName(model));
    v1::GetLogRequest query;
    query.set_name(model.name());
    v1::GetLogResponse log;
    connection.Check(connection.models().GetLog(Call(connection).context(), query, &log));
    if (!log.has_log()) {
      Fail("{0} has no log of predictions. Start one with: linserve log {0} --start --id COL",
           model.name());
    }
    ModelRows rows(OpenPath(flags_.file.path), flags_.file.options,
                   {.targets = true, .only_input = log.log().settings().id_column()}, model);
    Call call(connection);
    const auto stream = connection.models().LabelStream(call.context());
    UploadRows<v1::LabelStreamRequest>(rows, call, *stream, flags_.request, "labelling");
    v1::LabelResponse response;
    for (v1::LabelStreamResponse reply; stream->Read(&reply);) response = reply.response();
    CheckUpload(connection, stream->Finish(), rows.reader());
    json ? PrintJson(response) : PrintLabelCounts(response);
  }

 private:
  LabelFlags flags_;
};

}  // namespace

std::unique_ptr<Command> MakeLabelCommand() { return std::make_unique<LabelCommand>(); }

}  // namespace linserve::cli
