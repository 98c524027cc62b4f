#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/json.h"

namespace linserve::cli {
namespace {

class RollbackCommand : public Command {
 public:
  Usage Describe() override {
    return {"rollback",
            "Move an alias back one step",
            "  linserve rollback penguins\n  linserve rollback penguins@staging --expect 3",
            {{"Aliases",
              {{"ALIAS", "", "NAME@alias, or NAME for the alias default", Store(subject_)},
               ExpectFlag(request_),
               ReasonFlag(request_)}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto [name, alias] = NamedPart::Parse(subject_, "default");
    request_.set_name(name);
    request_.set_alias(alias);
    v1::RollbackAliasResponse response;
    connection.Check(
        connection.models().RollbackAlias(Call(connection).context(), request_, &response), name);
    json ? PrintJson(response) : PrintChange(response.change());
  }

 private:
  std::string subject_;
  v1::RollbackAliasRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeRollbackCommand() { return std::make_unique<RollbackCommand>(); }

}  // namespace linserve::cli
