#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"

namespace linserve::cli {
namespace {

class ProtectCommand : public Command {
 public:
  Usage Describe() override {
    return {"protect",
            "Let an alias move only by promote, or with a reason",
            "  linserve protect churn@default\n  linserve protect churn@default --off",
            {{"Aliases",
              {{"ALIAS", "", "NAME@alias, or NAME for the alias default", Store(subject_)},
               {"--off", "", "End the protection", [this] { request_.set_off(true); }},
               ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto [name, alias] = NamedPart::Parse(subject_, "default");
    request_.set_name(name);
    request_.set_alias(alias);
    v1::ProtectAliasResponse response;
    connection.Check(
        connection.models().ProtectAlias(Call(connection).context(), request_, &response), name);
    if (json) return PrintJson(response);
    Print(fmt::format("{}@{} is {}protected.\n", name, alias, request_.off() ? "not " : ""));
  }

 private:
  std::string subject_;
  v1::ProtectAliasRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeProtectCommand() { return std::make_unique<ProtectCommand>(); }

}  // namespace linserve::cli
