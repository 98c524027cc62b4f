#include <filesystem>
#include <regex>

#include <fmt/core.h>

#include "tests/e2e/client.h"
#include "tests/e2e/http_client.h"

namespace linserve::e2e {
namespace {

std::string Page(const char* name) {
  return harness::ReadFile(harness::SourcePath(std::string("docs/") + name));
}

// From a heading of the second level up to the next one.
std::string Section(const char* page, const std::string& heading) {
  const std::string text = Page(page);
  const size_t start = text.find("\n## " + heading + "\n");
  if (start == std::string::npos) {
    ADD_FAILURE() << page << " has no section " << heading;
    return "";
  }
  return text.substr(start, text.find("\n## ", start + 1) - start);
}

std::string Readme() { return harness::ReadFile(harness::SourcePath("README.md")); }

// Runs each after the commands in `set_up`, and returns how many there were.
int RunShellExamples(const std::string& page, const std::string& set_up = "") {
  const std::string fence = "```sh\n";
  int examples = 0;
  for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
    at += fence.size();
    const std::string example = page.substr(at, page.find("```", at) - at);
    const harness::RunResult result = harness::RunProgram({"bash", "-ec", set_up + example});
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
  const std::string page = std::regex_replace(Section("api.md", "gRPC"),
                                              std::regex(R"(localhost:50051)"), server.address());
  EXPECT_GE(RunShellExamples(page), 5);
}

TEST(Documentation, TheCurlExamplesRun) {
  const TestServer server(WithHttp());
  for (const std::string& section :
       {Section("api.md", "JSON over HTTP"), Section("api.md", "The Open Inference Protocol"),
        Section("server.md", "Monitoring")}) {
    const std::string page =
        std::regex_replace(section, std::regex("localhost:8080"), HttpAddress(server));
    EXPECT_GE(RunShellExamples(std::regex_replace(page, std::regex("\ncurl "),
                                                  "\ncurl --fail-with-body --noproxy '*' ")),
              1)
        << section;
  }
}

// A reader's shell, in a folder with the files that the pages name.
class ReadersShell : public testing::Test {
 protected:
  ReadersShell() {
    const harness::RunResult made =
        harness::RunProgram({"bash", "-ec", set_up_ + R"(
      ln -s "$0" examples && mkdir build && ln -s "$1" build/bin
      cp examples/penguins.csv . && cp penguins.csv test.csv
      awk '{ print (NR == 1 ? "id" : "bird" NR) "," $0 }' penguins.csv >new.csv)",
                             harness::SourcePath("examples"), harness::ProgramPath("")});
    EXPECT_EQ(made.exit_code, 0) << made.err;
  }

  int Follow(std::string page) const {
    page = std::regex_replace(page, std::regex("production:50051"), server_.address());
    page = std::regex_replace(page, std::regex("curl localhost:8080"),
                              "curl --fail-with-body --noproxy '*' " + HttpAddress(server_));
    return RunShellExamples(page, set_up_);
  }

  const TestServer server_{WithHttp()};
  const harness::TempDir folder_;
  const std::string set_up_ =
      fmt::format("cd '{}'; PATH=$PWD/build/bin:$PATH; export LINSERVE_SERVER={}\n", folder_.path(),
                  server_.address());
};

TEST_F(ReadersShell, TheReadmeTrainsAndPredicts) {
  const std::string readme = Readme();
  EXPECT_EQ(Follow(readme.substr(readme.find("In another terminal"))), 3);
  EXPECT_TRUE(harness::FileExists(folder_.Path("report.html")));
}

TEST_F(ReadersShell, TheCommandLinePageRuns) { EXPECT_GE(Follow(Page("reference.md")), 1); }

TEST_F(ReadersShell, TheRolloutExamplesRun) {
  const std::string rows = folder_.Path("penguins.csv");
  ASSERT_EQ(server_.Cli({"train", "penguins", rows, "--target", "species"}).exit_code, 0);
  EXPECT_GE(Follow(Section("rollouts.md", "Moving an alias")), 3);
}

TEST_F(ReadersShell, TheRetrainingExampleRuns) {
  EXPECT_EQ(Follow(Section("rollouts.md", "Retraining")), 1);
}

TEST(Documentation, TheReadmeListsEveryPageAndNoLinkIsBroken) {
  namespace fs = std::filesystem;
  std::vector<fs::path> pages = {harness::SourcePath("README.md"),
                                 harness::SourcePath("examples/README.md")};
  for (const fs::path& page : fs::directory_iterator(harness::SourcePath("docs"))) {
    if (page.extension() != ".md") continue;
    EXPECT_THAT(Readme(), HasSubstr("(docs/" + page.filename().string() + ")"));
    pages.push_back(page);
  }
  const std::regex link(R"(\]\(([^):#]*)(?:#([^)]+))?\))");
  for (const fs::path& page : pages) {
    const std::string text = harness::ReadFile(page);
    for (std::sregex_iterator match(text.begin(), text.end(), link), end; match != end; ++match) {
      SCOPED_TRACE(page.string() + ": " + match->str());
      const fs::path target = match->length(1) > 0 ? page.parent_path() / match->str(1) : page;
      ASSERT_TRUE(fs::exists(target));
      if (match->length(2) == 0) continue;
      const std::regex heading(
          "\n#+ " + std::regex_replace(match->str(2), std::regex("-"), "[-, ]+") + "\n",
          std::regex::icase);
      EXPECT_TRUE(std::regex_search(harness::ReadFile(target), heading));
    }
  }
}

TEST(Documentation, EveryMetricIsDescribed) {
  const TestServer server(WithHttp());
  const std::string metrics = Ask(server, GetText("/metrics")).body;
  const std::string page = Section("server.md", "Monitoring");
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
  const std::string page = Section("reference.md", "linserve-server");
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
