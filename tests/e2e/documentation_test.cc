#include <regex>

#include "tests/e2e/client.h"

namespace linserve::e2e {
namespace {

std::string Page(const char* name) {
  return harness::ReadFile(harness::SourcePath(std::string("docs/") + name));
}

TEST(Documentation, TheGrpcurlExamplesRun) {
  if (harness::RunProgram({"grpcurl", "-version"}).exit_code != 0) {
    GTEST_SKIP() << "grpcurl is not on PATH";
  }
  const TestServer server;
  const std::string page =
      std::regex_replace(Page("api.md"), std::regex(R"(localhost:50051)"), server.address());
  const std::string fence = "```sh\n";
  int examples = 0;
  for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    const std::string example = page.substr(at, page.find("```", at) - at);
    const harness::RunResult result = harness::RunProgram({"bash", "-ec", example});
    EXPECT_EQ(result.exit_code, 0) << example << result.err;
    ++examples;
  }
  EXPECT_GE(examples, 5);
}

TEST(Documentation, EveryFlagOfTheServerIsDescribed) {
  const std::string help = harness::RunProgram({harness::ProgramPath("linserve-server"), "-h"}).out;
  const std::string page = Page("server.md");
  const std::regex flag("\n  (--[a-z-]+)");
  int flags = 0;
  for (std::sregex_iterator match(help.begin(), help.end(), flag), end; match != end; ++match) {
    EXPECT_NE(page.find('`' + match->str(1)), std::string::npos) << match->str(1);
    ++flags;
  }
  EXPECT_GT(flags, 15);
}

}  // namespace
}  // namespace linserve::e2e
