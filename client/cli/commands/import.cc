#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/uploader.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

constexpr size_t kImportPieceBytes = size_t{256} << 10;

class ImportCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "import",
        "Store an exported file as a new version",
        "  linserve import penguins penguins.model\n"
        "  linserve export penguins | linserve --server other:50051 import penguins -",
        {{"Importing",
          {{"NAME", "", "The model's name on this server", Store(*request_.mutable_name())},
           {"FILE", "", "An exported file or a model as JSON; - for standard input", Store(path_)},
           {"--no-promote", "", "Leave the bare name on the version that it serves now",
            [this] { request_.set_no_promote(true); }},
           {"--alias", "NAME", "Point this alias at the new version",
            [this](const std::vector<std::string>& names) {
              request_.mutable_aliases()->Add(names.begin(), names.end());
            }},
           ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto named = request_.aliases();
    Call call(connection);
    v1::ImportModelResponse response;
    const auto stream = connection.models().ImportModel(call.context(), &response);
    Uploader<v1::ImportModelRequest> uploader(call, *stream);
    std::ifstream file(path_ == "-" ? "/dev/stdin" : path_, std::ios::binary);
    for (bool open = true; open && !file.eof();) {
      std::string& data = *request_.mutable_data();
      data.resize(kImportPieceBytes);
      if (!file.read(data.data(), std::ssize(data)) && !file.eof()) {
        Fail("cannot read {}: {}", Quoted(path_), std::strerror(errno));
      }
      data.resize(file.gcount());
      open = uploader.Send(std::exchange(request_, {}));
    }
    uploader.Close();
    connection.Check(stream->Finish());
    for (const v1::Warning& warning : response.model().warnings()) {
      if (warning.reason() == v1::WARNING_REASON_NOT_SERVED) Warn(warning.message());
    }
    exit_code = ExitCodeOfStaying(named, response.protected_aliases());
    if (json) return PrintJson(response);
    Print(fmt::format("Imported {}.\n", PinnedName(response.model())));
    if (response.default_version() == 0) return;
    Print(fmt::format("The bare name {} serves version {}.\n", response.model().name(),
                      response.default_version()));
  }

 private:
  v1::ImportModelRequest request_;
  std::string path_;
};

}  // namespace

std::unique_ptr<Command> MakeImportCommand() { return std::make_unique<ImportCommand>(); }

}  // namespace linserve::cli
