#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "files/flags/call_flags.h"
#include "files/text/failure.h"
#include "files/text/names.h"

namespace linserve::cli {
namespace {

class EditCommand : public Command {
 public:
  Usage Describe() override {
    std::vector<FlagGroup> groups = flags_.Groups();
    std::vector<Flag>& first = groups.front().flags;
    first.insert(
        first.begin(),
        {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(*flags_.request.mutable_model())},
         flags_.file.Argument(),
         {"--effects", "EDITED.csv", "The output of show --effects, with some effects changed",
          [this](const std::string& path) { ReadEffects(path); }}});
    return {"edit", "Store a version with overridden effects, rebalanced on the rows of a file",
            "  linserve show claims --effects > effects.csv\n"
            "  linserve edit claims policies.csv --effects effects.csv --reason 'cap zone 1'\n"
            "  linserve edit claims policies.csv --drop-term age:zone",
            groups};
  }

  void Run(Connection& connection, bool json) override {
    const v1::ModelInfo model = connection.GetModel(flags_.request.model());
    flags_.request.set_model(PinnedName(model));
    ModelRows rows(OpenPath(flags_.file.path), flags_.file.options,
                   {.targets = true, .sampling = true}, model);
    Call call(connection);
    const auto stream = connection.models().EditStream(call.context());
    UploadRows<v1::EditStreamRequest>(rows, call, *stream, flags_.request, "uploading");
    v1::EditResponse response;
    for (v1::EditStreamResponse reply; stream->Read(&reply);) response = reply.response();
    CheckUpload(connection, stream->Finish(), rows.reader());
    for (const v1::Warning& warning : response.warnings()) Warn(Advice(warning));
    if (json) return PrintJson(response);
    PrintModelSummary(response.model());
    Print(fmt::format("It is stored, and not served. To serve it: linserve alias {}@default {}\n",
                      model.name(), response.model().version()));
  }

 private:
  void ReadEffects(const std::string& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) Fail("cannot read {}: {}", Quoted(path), std::strerror(errno));
    std::ostringstream bytes;
    if (!(bytes << file.rdbuf())) Fail("{} is empty", Quoted(path));
    flags_.request.set_effects(std::move(bytes).str());
  }

  EditFlags flags_;
};

}  // namespace

std::unique_ptr<Command> MakeEditCommand() { return std::make_unique<EditCommand>(); }

}  // namespace linserve::cli
