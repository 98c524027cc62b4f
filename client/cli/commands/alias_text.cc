#include "client/cli/commands/alias_text.h"

#include <fmt/core.h>

#include <cmath>

#include "client/cli/output/console.h"

namespace linserve::cli {
namespace {

std::string TargetText(const v1::AliasTarget& target) {
  if (target.version() == 0) return "nothing";
  std::string text = fmt::format("version {}", target.version());
  if (target.candidate_version() != 0) {
    text += fmt::format(", with {:g}% to version {}", 100 * target.candidate_share(),
                        target.candidate_version());
  }
  if (target.shadow_version() != 0)
    text += fmt::format(", shadowed by version {}", target.shadow_version());
  return text;
}

}  // namespace

NamedPart NamedPart::Parse(const std::string& text, const std::string& bare_means) {
  const size_t at = text.find('@');
  return {text.substr(0, at), at == std::string::npos ? bare_means : text.substr(at + 1)};
}

void PrintChange(const v1::AliasChange& change) {
  Print(fmt::format("{}@{} serves {} (before: {}).\n", change.name(), change.alias(),
                    TargetText(change.target()), TargetText(change.previous())));
}

void WriteTarget(const v1::AliasTarget& target, TableWriter& table) {
  for (const double value :
       {static_cast<double>(target.version()), static_cast<double>(target.candidate_version()),
        target.candidate_share()}) {
    table.Number(value == 0 ? std::nan("") : value);
  }
}

}  // namespace linserve::cli
