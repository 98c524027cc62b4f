#pragma once

#include <filesystem>
#include <string_view>

// How the server and the command line write a file: under a draft's name first, so that the real
// name never shows a part of it. Every call throws std::system_error on a failure.

namespace linserve::io {

// An empty file beside `target`, which is removed with this object unless it has been published.
class Draft {
 public:
  Draft(std::filesystem::path target, std::filesystem::perms mode);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const std::filesystem::path& path() const { return path_; }
  void Write(std::string_view content);

  // Both sync the file, give it the target's name and sync that. The second fails with
  // errc::file_exists where the name is taken.
  void Replace();
  void PublishAsNew();

 private:
  std::filesystem::path target_;
  std::filesystem::path path_;
  int descriptor_ = -1;
};

inline constexpr auto kPrivate =
    std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;

// Makes or replaces a file. It follows symbolic links and keeps an old file's permissions. A device
// or a pipe is written to directly.
void WriteWholeFile(const std::filesystem::path& path, std::string_view content);

}  // namespace linserve::io
