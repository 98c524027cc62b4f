#pragma once

#include <string>
#include <string_view>

namespace linserve::harness {

// A new, empty folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  // The path of an entry in the folder, which need not exist.
  std::string Path(std::string_view name) const;
  // Writes a file and returns its path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// Throws if the file cannot be read.
std::string ReadFile(const std::string& path);
bool FileExists(const std::string& path);

// Places that ctest passes in the environment.
std::string SourcePath(std::string_view relative);  // in the repository
std::string ProgramPath(std::string_view name);     // among the built programs
std::string DataPath(std::string_view relative);    // in the public reference data

}  // namespace linserve::harness

// Skips the test where a file, such as DataPath("tabular/bank.csv"), is absent.
#define SKIP_WITHOUT_FILE(path) \
  if (!::linserve::harness::FileExists(path)) GTEST_SKIP() << (path) << " is absent"
