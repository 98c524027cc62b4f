#include <algorithm>
#include <cmath>

#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/comparison_text.h"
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
    case v1::MOVE_CAUSE_PROTECT:
      return "protect";
    case v1::MOVE_CAUSE_UNPROTECT:
      return "unprotect";
    case v1::MOVE_CAUSE_PRUNE:
      return "prune";
    case v1::MOVE_CAUSE_START_LOG:
      return "start-log";
    case v1::MOVE_CAUSE_STOP_LOG:
      return "stop-log";
    case v1::MOVE_CAUSE_FORGET:
      return "forget";
    case v1::MOVE_CAUSE_ERASE_LOG:
      return "erase-log";
    default:
      return "";
  }
}

void WriteEvidence(const v1::AliasMove& move, TableWriter& table) {
  const v1::Comparison& test = move.evidence();
  table.Text(test.model());
  table.Number(move.has_evidence() ? static_cast<double>(test.rows()) : NAN);
  table.Text(test.metric());
  for (const double figure : {test.difference(), test.lower(), test.upper()})
    table.Number(test.has_difference() ? figure : NAN);
  table.Text(VerdictName(test.verdict()));
}

class HistoryCommand : public Command {
 public:
  Usage Describe() override {
    return {"history",
            "List who changed a model and why, newest first",
            "  linserve history penguins\n  linserve history penguins@default",
            {{"Aliases",
              {{"MODEL", "", "NAME, or NAME@alias for one alias", Store(subject_)},
               {"--evidence", "", "Add the comparison behind each promotion", Store(evidence_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto [name, alias] = NamedPart::Parse(subject_, "");
    v1::ListAliasMovesRequest request;
    request.set_name(name);
    request.set_alias(alias);
    request.set_all_changes(true);
    const auto all = connection.AllPages(&v1::ModelService::Stub::ListAliasMoves, request);
    if (json) return PrintJson(all);
    std::vector<std::string> header = {"time", "cause", "alias", "version", "candidate", "share"};
    if (evidence_)
      header.insert(header.end(),
                    {"against", "rows", "metric", "difference", "lower", "upper", "verdict"});
    header.insert(header.end(), {"who", "reason"});
    const bool shadows = std::ranges::any_of(
        all.moves(), [](const v1::AliasMove& move) { return move.target().shadow_version() != 0; });
    if (shadows) header.emplace_back("shadow");
    const auto table = MakeTableWriter(header, false);
    for (const v1::AliasMove& move : all.moves()) {
      table->Text(TimeText(move.move_time()));
      table->Text(move.has_evidence() ? "promote" : CauseName(move.cause()));
      table->Text(move.alias());
      WriteTarget(move.target(), *table);
      if (evidence_) WriteEvidence(move, *table);
      table->Text(move.who());
      table->Text(move.reason());
      const uint64_t shadow = move.target().shadow_version();
      if (shadows) table->Number(shadow == 0 ? NAN : static_cast<double>(shadow));
    }
    table->Finish();
  }

 private:
  std::string subject_;
  bool evidence_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeHistoryCommand() { return std::make_unique<HistoryCommand>(); }

}  // namespace linserve::cli
