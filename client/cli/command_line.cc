#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>

#include "client/cli/command.h"
#include "client/cli/connection_options.h"
#include "client/cli/output/console.h"
#include "files/text/failure.h"
#include "files/text/names.h"
#include "files/text/unicode.h"

namespace linserve::cli {
namespace {

constexpr int kUsageExitCode = 2;
constexpr const char* kExamples = R"(Examples:
  linserve train penguins penguins.csv --target species
  linserve predict penguins new.csv --keep id > predictions.csv
  linserve evaluate penguins test.csv --report report.html
  linserve show penguins --coefficients

`linserve COMMAND --help` lists a command's flags.)";

void Declare(CLI::App& app, const FlagGroup& group) {
  for (const Flag& flag : group.flags) {
    if (std::holds_alternative<Flag::Switch>(flag.handler)) {
      app.add_flag(flag.name, flag.help)->disable_flag_override()->group(group.title);
      continue;
    }
    CLI::Option* option = app.add_option(flag.name)->description(flag.help)->group(group.title);
    option->type_name(flag.value_name);
    if (!flag.name.starts_with('-') && flag.value_name.empty()) option->required();
    if (std::holds_alternative<Flag::Values>(flag.handler)) option->take_all();
  }
}

// The help lists flags as they are declared, so those that every command has come last.
void DeclareCommand(CLI::App& app, const Usage& usage, const FlagGroup& shared) {
  CLI::App& command = *app.add_subcommand(usage.name, usage.summary);
  command.footer("Examples:\n" + usage.examples);
  command.set_help_flag();
  std::vector<FlagGroup> groups = usage.groups;
  for (const std::string& name : usage.commonest) {
    for (FlagGroup& group : groups) {
      const auto flag = std::ranges::find(group.flags, name, &Flag::name);
      if (flag == group.flags.end()) continue;
      Declare(command, {"Commonest", {*flag}});
      group.flags.erase(flag);
    }
  }
  for (const FlagGroup& group : groups) Declare(command, group);
  Declare(command, shared);
  command.set_help_flag("-h,--help", "Print this help")->group(shared.title);
}

// A flag may come before the command or after it. `apps` lists the later place first.
std::vector<std::string> GivenValues(const Flag& flag, const std::vector<const CLI::App*>& apps) {
  for (const CLI::App* app : apps) {
    const CLI::Option* option = app->get_option(flag.name);
    if (option->count() > 0) return option->results();
  }
  const char* variable = flag.environment.empty() ? nullptr : std::getenv(flag.environment.c_str());
  if (variable == nullptr || *variable == '\0') return {};
  return {variable};
}

void ApplyGroup(const FlagGroup& group, const std::vector<const CLI::App*>& apps) {
  for (const Flag& flag : group.flags) {
    const std::vector<std::string> values = GivenValues(flag, apps);
    if (values.empty()) continue;
    try {
      Apply(flag, values);
    } catch (const Failure& failure) {
      throw CLI::ValidationError(flag.name, failure.what());
    }
  }
}

// Names the first word that was not understood, with the nearest command or flag.
void RefuseExtras(const CLI::App& app) {
  const std::vector<std::string> extras = app.remaining();
  const auto extra = std::ranges::find_if(extras, [](const auto& word) { return word != "--"; });
  if (extra == extras.end()) return;
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands(nullptr)) known.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  throw CLI::ValidationError(
      fmt::format("{} is not expected here.{}", Quoted(*extra), Suggestion(*extra, known)));
}

}  // namespace

int RunCommandLine(int argc, char** argv, const std::vector<std::unique_ptr<Command>>& commands) {
  ConnectionOptions connection;
  bool json = false;
  FlagGroup shared{"Server and output", ConnectionFlags(connection)};
  shared.flags.push_back({"--json", "", "Write the result as JSON", Store(json)});

  CLI::App app("Trains, serves and evaluates linear models on a linserve server.", "linserve");
  app.allow_extras()->require_subcommand(0, 1)->footer(kExamples);
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", "linserve " LINSERVE_VERSION);
  Declare(app, shared);
  std::vector<Usage> usages;
  for (const auto& command : commands) {
    DeclareCommand(app, usages.emplace_back(command->Describe()), shared);
  }

  size_t chosen = 0;
  try {
    app.parse(argc, argv);
    RefuseExtras(app);
    while (chosen < usages.size() && !app.got_subcommand(usages[chosen].name)) ++chosen;
    if (chosen == usages.size()) throw CLI::ValidationError("name a command");
    const CLI::App* subcommand = app.get_subcommand(usages[chosen].name);
    RefuseExtras(*subcommand);
    ApplyGroup(shared, {subcommand, &app});
    for (const FlagGroup& group : usages[chosen].groups) ApplyGroup(group, {subcommand});
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    ReportError(fmt::format("{}\n  --help lists the commands and flags.", error.what()));
    return kUsageExitCode;
  }
  RunConnected(connection, [&](Connection& open) { commands[chosen]->Run(open, json); });
  return commands[chosen]->exit_code;
}

}  // namespace linserve::cli
