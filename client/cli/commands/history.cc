#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"

namespace linserve::cli {
namespace {

const char* CauseName(v1::MoveCause cause) {
  switch (cause) {
    case v1::MOVE_CAUSE_TRAIN:
      return "train";
    case v1::MOVE_CAUSE_IMPORT:
      return "import";
    case v1::MOVE_CAUSE_SET:
      return "alias";
    case v1::MOVE_CAUSE_ROLLBACK:
      return "rollback";
    case v1::MOVE_CAUSE_DELETE:
      return "delete";
    default:
      return "";
  }
}

class HistoryCommand : public Command {
 public:
  Usage Describe() override {
    return {"history",
            "List the moves of a model's aliases, newest first",
            "  linserve history penguins\n  linserve history penguins@default",
            {{"Aliases", {{"MODEL", "", "NAME, or NAME@alias for one alias", Store(subject_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto [name, alias] = NamedPart::Parse(subject_, "");
    v1::ListAliasMovesRequest request;
    request.set_name(name);
    request.set_alias(alias);
    const auto all = connection.AllPages(&v1::ModelService::Stub::ListAliasMoves, request);
    if (json) return PrintJson(all);
    const auto table =
        MakeTableWriter({"time", "cause", "alias", "version", "candidate", "share"}, false);
    for (const v1::AliasMove& move : all.moves()) {
      table->Text(TimeText(move.move_time()));
      table->Text(CauseName(move.cause()));
      table->Text(move.alias());
      WriteTarget(move.target(), *table);
    }
    table->Finish();
  }

 private:
  std::string subject_;
};

}  // namespace

std::unique_ptr<Command> MakeHistoryCommand() { return std::make_unique<HistoryCommand>(); }

}  // namespace linserve::cli
