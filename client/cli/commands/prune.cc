#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

class PruneCommand : public Command {
 public:
  Usage Describe() override {
    return {"prune",
            "Delete a model's old versions, except those that an alias or its rollback needs",
            "  linserve prune churn --keep 3\n  linserve prune churn --keep 3 --dry-run",
            {{"Pruning",
              {{"NAME", "", "The model's name", Store(*request_.mutable_name())},
               {"--keep", "N", "How many of the newest versions stay in any case (required)",
                [this](const std::string& text) { request_.set_keep(CountValue(text)); }},
               {"--dry-run", "", "Only say what would be deleted",
                [this] { request_.set_dry_run(true); }},
               ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    if (!request_.has_keep()) Fail("say how many of the newest versions to keep with --keep N");
    v1::PruneModelResponse response;
    connection.Check(
        connection.models().PruneModel(Call(connection).context(), request_, &response),
        request_.name());
    if (json) return PrintJson(response);
    for (const uint64_t version : response.versions()) {
      Print(fmt::format("{} {}@{}.\n", request_.dry_run() ? "Would delete" : "Deleted",
                        response.name(), version));
    }
    for (const uint64_t version : response.needed_versions()) {
      Print(fmt::format("Kept {}@{}, which an alias or its next rollback needs.\n", response.name(),
                        version));
    }
    if (response.versions().empty()) Print("There is nothing to delete.\n");
  }

 private:
  v1::PruneModelRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakePruneCommand() { return std::make_unique<PruneCommand>(); }

}  // namespace linserve::cli
