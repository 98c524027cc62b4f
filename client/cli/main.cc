#include <csignal>
#include <exception>
#include <memory>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "files/text/failure.h"

int main(int argc, char** argv) {
  namespace cli = linserve::cli;
  try {
    cli::CancelCallsOnInterrupt();
    std::signal(SIGXFSZ, SIG_IGN);  // a file past its size limit is an error to report
    std::vector<std::unique_ptr<cli::Command>> commands;
    for (const auto make : {
             cli::MakeTrainCommand,   cli::MakePredictCommand,  cli::MakeEvaluateCommand,
             cli::MakeDriftCommand,   cli::MakeShowCommand,     cli::MakeEditCommand,
             cli::MakeCombineCommand, cli::MakeListCommand,     cli::MakeDeleteCommand,
             cli::MakePruneCommand,   cli::MakeCompareCommand,  cli::MakePromoteCommand,
             cli::MakeAliasCommand,   cli::MakeRollbackCommand, cli::MakeProtectCommand,
             cli::MakeHistoryCommand, cli::MakeLogCommand,      cli::MakeLabelCommand,
             cli::MakeExportCommand,  cli::MakeImportCommand,
         }) {
      commands.push_back(make());
    }
    const int exit_code = cli::RunCommandLine(argc, argv, commands);
    cli::FlushOutput();
    return exit_code;
  } catch (const cli::Failure& failure) {
    cli::ReportError(cli::Advice(failure.faults));
    return 1;
  } catch (const std::exception& error) {
    cli::ReportError(error.what());
    return 1;
  }
}
