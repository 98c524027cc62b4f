#pragma once

#include <memory>

#include "client/cli/command.h"

namespace linserve::cli {

// Each is defined in the file of its name, and listed in main.cc.
std::unique_ptr<Command> MakeTrainCommand();
std::unique_ptr<Command> MakePredictCommand();
std::unique_ptr<Command> MakeEvaluateCommand();
std::unique_ptr<Command> MakeDriftCommand();
std::unique_ptr<Command> MakeShowCommand();
std::unique_ptr<Command> MakeEditCommand();
std::unique_ptr<Command> MakeCombineCommand();
std::unique_ptr<Command> MakeListCommand();
std::unique_ptr<Command> MakeDeleteCommand();
std::unique_ptr<Command> MakePruneCommand();
std::unique_ptr<Command> MakeCompareCommand();
std::unique_ptr<Command> MakePromoteCommand();
std::unique_ptr<Command> MakeAliasCommand();
std::unique_ptr<Command> MakeRollbackCommand();
std::unique_ptr<Command> MakeProtectCommand();
std::unique_ptr<Command> MakeHistoryCommand();
std::unique_ptr<Command> MakeLogCommand();
std::unique_ptr<Command> MakeLabelCommand();
std::unique_ptr<Command> MakeExportCommand();
std::unique_ptr<Command> MakeImportCommand();

}  // namespace linserve::cli
