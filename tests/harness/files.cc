#include "tests/harness/files.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace linserve::harness {
namespace {

std::string Under(const char* variable, std::string_view relative) {
  const char* folder = std::getenv(variable);
  if (folder == nullptr) {
    throw std::runtime_error(std::string(variable) + " is not set: run the tests through ctest");
  }
  return std::filesystem::path(folder) / relative;
}

}  // namespace

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "linserve-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Path(std::string_view name) const {
  return std::filesystem::path(path_) / name;
}

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  std::string path = Path(name);
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path);
  return path;
}

std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

bool FileExists(const std::string& path) { return std::filesystem::exists(path); }

std::string SourcePath(std::string_view relative) {
  return Under("LINSERVE_TEST_SOURCE", relative);
}

std::string ProgramPath(std::string_view name) { return Under("LINSERVE_TEST_BIN", name); }

std::string DataPath(std::string_view relative) { return Under("LINSERVE_TEST_DATA", relative); }

}  // namespace linserve::harness
