#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

class DeleteCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "delete",
        "Delete one version, or a whole model",
        "  linserve delete penguins@1\n  linserve delete penguins --all-versions",
        {{"Deleting",
          {{"MODEL", "", "NAME@3, or NAME with --all-versions", Store(*request_.mutable_model())},
           {"--all-versions", "", "Delete every version and alias of the model",
            [this] { request_.set_all_versions(true); }},
           {"--force", "", "Delete a version even though aliases point to it",
            [this] { request_.set_force(true); }},
           ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    const std::string& model = request_.model();
    if (model.find('@') == std::string::npos && !request_.all_versions()) {
      Fail("name one version, as in {0}@1, or pass --all-versions to delete all of {0}", model);
    }
    v1::DeleteModelResponse response;
    connection.Check(
        connection.models().DeleteModel(Call(connection).context(), request_, &response), model);
    if (json) return PrintJson(response);
    for (const uint64_t version : response.versions()) {
      Print(fmt::format("Deleted {}@{}.\n", response.name(), version));
    }
  }

 private:
  v1::DeleteModelRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeDeleteCommand() { return std::make_unique<DeleteCommand>(); }

}  // namespace linserve::cli
