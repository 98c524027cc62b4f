#include <regex>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

namespace linserve::e2e {
namespace {

std::string Page(const char* name) {
  return harness::ReadFile(harness::SourcePath(std::string("docs/") + name));
}

// Returns how many there were.
int RunShellExamples(const std::string& page) {
  const std::string fence = "```sh\n";
  int examples = 0;
  for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    const std::string example = page.substr(at, page.find("```", at) - at);
    const harness::RunResult result = harness::RunProgram({"bash", "-ec", example});
    EXPECT_EQ(result.exit_code, 0) << example << result.err;
    ++examples;
  }
  return examples;
}

TEST(Documentation, TheGrpcurlExamplesRun) {
  if (harness::RunProgram({"grpcurl", "-version"}).exit_code != 0) {
    GTEST_SKIP() << "grpcurl is not on PATH";
  }
  const TestServer server;
  const std::string page =
      std::regex_replace(Page("api.md"), std::regex(R"(localhost:50051)"), server.address());
  EXPECT_GE(RunShellExamples(page), 5);
}

TEST(Documentation, TheCurlExamplesRun) {
  const TestServer server(WithHttp());
  for (const char* name : {"http.md", "open-inference.md", "monitoring.md"}) {
    const std::string page =
        std::regex_replace(Page(name), std::regex("localhost:8080"), HttpAddress(server));
    EXPECT_GE(RunShellExamples(std::regex_replace(page, std::regex("\ncurl "),
                                                  "\ncurl --fail-with-body --noproxy '*' ")),
              1)
        << name;
  }
}

TEST(Documentation, EveryMetricIsDescribed) {
  const TestServer server(WithHttp());
  const std::string metrics = Ask(server, GetText("/metrics")).body;
  const std::string page = Page("monitoring.md");
  const std::regex family("# TYPE (\\w+)");
  int families = 0;
  for (std::sregex_iterator match(metrics.begin(), metrics.end(), family), end; match != end;
       ++match) {
    EXPECT_THAT(page, HasSubstr('`' + match->str(1) + '`'));
    ++families;
  }
  EXPECT_GE(families, 10);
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
