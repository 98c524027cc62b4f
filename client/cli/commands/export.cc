#include <filesystem>
#include <set>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

// A file's name must not promise a format that it will not hold.
void CheckExtension(const std::string& path, bool json) {
  const std::string extension = LowercaseText(std::filesystem::path(path).extension().string());
  if (extension == ".onnx" || extension == ".sql") {
    Fail("export does not write {} files. In Python, use client.model(NAME).to_{}().", extension,
         extension.substr(1));
  }
  const std::set<std::string> others = {".csv",    ".h5",  ".joblib", ".json",
                                        ".pickle", ".pkl", ".pmml",   ".pt"};
  if (!others.contains(extension) || (json && extension == ".json")) return;
  Warn(fmt::format(
      "despite its name, {} will hold {}.", Quoted(path),
      json ? "JSON" : "linserve's own format, which only import reads. --json writes JSON"));
}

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
    CheckExtension(path_, json);
    request_.set_format(json ? v1::EXPORT_FORMAT_JSON : v1::EXPORT_FORMAT_BINARY);
    Call call(connection);
    const auto stream = connection.models().ExportModel(call.context(), request_);
    std::string content;
    std::string source;
    for (v1::ExportModelResponse piece; stream->Read(&piece);) {
      content += piece.data();
      source = fmt::format("{}@{}", piece.name(), piece.version());
    }
    connection.Check(stream->Finish(), request_.model());
    if (path_ == "-") return Print(content);
    WriteFile(path_, content);
    Note(fmt::format("exported {} to {}", source, path_));
  }

 private:
  v1::ExportModelRequest request_;
  std::string path_ = "-";
};

}  // namespace

std::unique_ptr<Command> MakeExportCommand() { return std::make_unique<ExportCommand>(); }

}  // namespace linserve::cli
