#pragma once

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

void PrintChange(const v1::AliasChange& change);

// Writes the cells version, candidate and share.
void WriteTarget(const v1::AliasTarget& target, TableWriter& table);

}  // namespace linserve::cli
