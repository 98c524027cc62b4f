#include "client/cli/commands/log_flags.h"

#include "files/text/failure.h"

namespace linserve::cli {

std::vector<Flag> RangeFlags(v1::LogRange& range) {
  return {{"--since", "TIME", "Only rows predicted from then on: 2026-03-01, a time, 30d or 12h",
           Store(*range.mutable_since())},
          {"--until", "TIME", "Only rows predicted before then", Store(*range.mutable_until())}};
}

FlagGroup LoggedFlags::Group() {
  std::vector<Flag> flags = RangeFlags(range);
  flags.insert(
      flags.begin(),
      {"--logged", "", "Use the labelled rows of the model's log, and no file", Store(logged)});
  return {"Logged rows", flags};
}

bool LoggedFlags::Chosen(const FileFlags& file, const char* file_is) const {
  if (!logged && file.path.empty()) Fail("{} is required, unless --logged gives the rows", file_is);
  if (logged && !file.path.empty()) Fail("give either {} or --logged, not both", file_is);
  if (!logged && range.ByteSizeLong() > 0) Fail("--since and --until need --logged");
  if (logged && file.options.ByteSizeLong() > 0)
    Fail("--logged reads no file, so it takes no --derive and no flag for reading one");
  return logged;
}

}  // namespace linserve::cli
