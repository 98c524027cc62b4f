#include <fmt/format.h>

#include <cmath>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/output/table_writer.h"

namespace linserve::cli {
namespace {

class ListCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "list",
        "List the versions of all models, or of one",
        "  linserve list\n  linserve list penguins --json",
        {{"Output",
          {{"NAME", "(optional)", "Only this model", Store(name_)},
           {"--validation", "", "Add the error that validation expected of each version",
            Store(validation_)},
           {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    const v1::ListModelsResponse all = connection.ListModels(name_);
    if (json) return PrintJson(all);
    std::vector<std::string> header = {"name",    "version", "aliases", "task",
                                       "targets", "rows",    "created"};
    if (validation_) header.insert(header.end(), {"metric", "validation_error", "spread"});
    const auto table = MakeTableWriter(header, raw_);
    for (const v1::ModelListing& model : all.models()) {
      table->Text(model.name());
      table->Number(static_cast<double>(model.version()));
      table->Text(fmt::to_string(fmt::join(model.aliases(), " ")));
      table->Text(TaskName(model.task()));
      table->Text(fmt::to_string(fmt::join(model.targets(), ", ")));
      table->Number(static_cast<double>(model.rows()));
      table->Text(TimeText(model.create_time()));
      if (!validation_) continue;
      table->Text(model.validation().metric());
      table->Number(model.has_validation() ? model.validation().error() : NAN);
      table->Number(model.has_validation() ? model.validation().spread() : NAN);
    }
    table->Finish();
  }

 private:
  std::string name_;
  bool validation_ = false;
  bool raw_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeListCommand() { return std::make_unique<ListCommand>(); }

}  // namespace linserve::cli
