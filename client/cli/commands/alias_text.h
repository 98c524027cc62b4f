#pragma once

#include <algorithm>
#include <string>

#include "client/cli/command.h"
#include "client/cli/output/table_writer.h"
#include "linserve/v1/rollout.pb.h"

namespace linserve::cli {

// NAME@WHICH, or a bare NAME.
struct NamedPart {
  static NamedPart Parse(const std::string& text, const std::string& bare_means);

  std::string name;
  std::string which;
};

template <typename Request>
Flag ExpectFlag(Request& request) {
  return {
      "--expect", "VERSION", "Fail unless the alias points to this version now (0: to none)",
      [&request](const std::string& text) { request.set_expected_version(VersionValue(text)); }};
}

// The exit code after a new version, where aliases that were named may have stayed.
template <typename Names>
int ExitCodeOfStaying(const Names& named, const Names& stayed) {
  const bool any =
      std::find_first_of(named.begin(), named.end(), stayed.begin(), stayed.end()) != named.end();
  return any ? kDeclinedExitCode : 0;
}

void PrintChange(const v1::AliasChange& change);

// Writes the cells version, candidate and share.
void WriteTarget(const v1::AliasTarget& target, TableWriter& table);

}  // namespace linserve::cli
