#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/harness/test_server.h"

namespace linserve::cli {

using Words = std::vector<std::string>;

// Runs the real client against a real server, with files in a temporary folder.
class CliTest : public testing::Test {
 protected:
  // Writes a new file and returns its path.
  std::string File(const std::string& content);

  // Each expects the command to succeed, or to fail, and returns what it wrote.
  harness::RunResult Succeed(const Words& arguments, const std::string& input = "");
  std::string ErrorOf(const Words& arguments, const std::string& input = "");
  // Trains the model "m" on the content.
  harness::RunResult Train(const std::string& content, Words flags);
  // The output of `predict m` for the content.
  std::string Predict(const std::string& content, Words flags = {});
  // Standard output and error together, with a terminal as both.
  std::string OnTerminal(const Words& arguments);

  harness::TempDir folder_;
  harness::TestServer server_;

 private:
  int files_ = 0;
};

// The lines of a text, and the cells of CSV that has no quoting.
Words Lines(const std::string& text);
Words CsvColumn(const std::string& csv, const std::string& name);
std::vector<double> CsvNumbers(const std::string& csv, const std::string& name);

inline auto AreNear(const std::vector<double>& expected, double tolerance = 1e-9) {
  return testing::Pointwise(testing::DoubleNear(tolerance), expected);
}

template <typename... Texts>
auto Mentions(const Texts&... texts) {
  return testing::AllOf(testing::HasSubstr(texts)...);
}

}  // namespace linserve::cli
