#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "files/flags/advice.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

class CombineCommand : public Command {
 public:
  Usage Describe() override {
    return {"combine",
            "Store the product of two models with the log link as one model",
            "  linserve combine premium frequency severity --target cost",
            {{"Combining",
              {{"NAME", "", "The product's name", Store(*request_.mutable_name())},
               {"MODEL", "", "NAME, NAME@3 or NAME@alias, such as a frequency",
                Store(*request_.mutable_model())},
               {"OTHER_MODEL", "", "Another, such as a severity",
                Store(*request_.mutable_other_model())},
               {"--target", "COL", "The column to evaluate the product against (default: NAME)",
                Store(*request_.mutable_target())},
               {"--no-promote", "", "Leave the bare name on the version that it serves now",
                [this] { request_.set_no_promote(true); }},
               {"--alias", "NAME", "Point this alias at the new version",
                [this](const std::vector<std::string>& names) {
                  request_.mutable_aliases()->Add(names.begin(), names.end());
                }},
               ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    v1::CombineResponse response;
    connection.Check(connection.models().Combine(Call(connection).context(), request_, &response));
    for (const v1::Warning& warning : response.model().warnings()) Warn(Advice(warning));
    exit_code = ExitCodeOfStaying(request_.aliases(), response.protected_aliases());
    if (json) return PrintJson(response);
    PrintModelSummary(response.model());
    PrintServed(response.model().name(), response.default_version());
  }

 private:
  v1::CombineRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeCombineCommand() { return std::make_unique<CombineCommand>(); }

}  // namespace linserve::cli
