#include <cerrno>
#include <cstring>
#include <fstream>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/failure.h"
#include "client/cli/output/console.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

class ExportCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "export",
        "Write one version to a file for import, or with --json for scoring elsewhere",
        "  linserve export penguins@3 penguins.model\n"
        "  linserve export penguins --json > penguins.json",
        {{"Exporting",
          {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(*request_.mutable_model())},
           {"FILE", "(optional)", "Where to write (default: standard output)", Store(path_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    if (path_ == "-" && !json && OutputIsTerminal()) Fail("name a file to write the model to");
    request_.set_format(json ? v1::EXPORT_FORMAT_JSON : v1::EXPORT_FORMAT_BINARY);
    Call call(connection);
    const auto stream = connection.models().ExportModel(call.context(), request_);
    // Nothing is written until all has come, so a failed call spoils no earlier file.
    std::string content;
    std::string source;
    for (v1::ExportModelResponse piece; stream->Read(&piece);) {
      content += piece.data();
      source = fmt::format("{}@{}", piece.name(), piece.version());
    }
    connection.Check(stream->Finish(), request_.model());
    if (path_ == "-") return Print(content);
    std::ofstream file(path_, std::ios::binary);
    if (!(file << content << std::flush)) {
      Fail("cannot write {}: {}", Quoted(path_), std::strerror(errno));
    }
    Note(fmt::format("exported {} to {}", source, path_));
  }

 private:
  v1::ExportModelRequest request_;
  std::string path_ = "-";
};

}  // namespace

std::unique_ptr<Command> MakeExportCommand() { return std::make_unique<ExportCommand>(); }

}  // namespace linserve::cli
