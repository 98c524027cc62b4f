#include "io/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <random>
#include <string>
#include <system_error>
#include <utility>

namespace linserve::io {
namespace {

namespace fs = std::filesystem;

void Require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

void SyncFolderOf(const fs::path& file) {
  // The file is in place, and some file systems cannot sync a folder.
  const int folder = open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

Draft::Draft(fs::path target, fs::perms mode)
    : target_(fs::absolute(std::move(target))),
      path_(target_.parent_path() / (".linserve-draft-" + std::to_string(std::random_device()()))),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {
  Require(descriptor_ >= 0);
}

Draft::~Draft() {
  close(descriptor_);
  unlink(path_.c_str());
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the file.
void Draft::Write(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor_, content.data(), content.size());
    Require(written >= 0);
    content.remove_prefix(written);
  }
}

void Draft::Replace() {
  Require(fsync(descriptor_) == 0 && rename(path_.c_str(), target_.c_str()) == 0);
  SyncFolderOf(target_);
}

void Draft::PublishAsNew() {
  Require(fsync(descriptor_) == 0);
  // NFS has hard links and not this flag, and SMB and FAT the reverse.
  Require(renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_NOREPLACE) == 0 ||
          (errno == EINVAL && link(path_.c_str(), target_.c_str()) == 0));
  SyncFolderOf(target_);
}

void WriteWholeFile(const fs::path& path, std::string_view content) {
  const fs::file_status old = fs::status(path);
  fs::path target = fs::absolute(path);
  // /dev/stdout leads through /proc to whatever the shell opened, which may be a regular file.
  const auto is_descriptor = [&] {
    return fs::weakly_canonical(target.parent_path()).string().starts_with("/proc/");
  };
  while (fs::is_symlink(target) && !is_descriptor()) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  if (is_descriptor() || (fs::exists(old) && !fs::is_regular_file(old))) {
    Require(
        (std::ofstream(path, std::ios::binary | std::ios::app) << content << std::flush).good());
    return;
  }
  Require(!fs::exists(old) || access(target.c_str(), W_OK) == 0);
  Draft draft(target, fs::exists(old) ? kPrivate : fs::perms{0666});
  draft.Write(content);
  if (fs::exists(old)) fs::permissions(draft.path(), old.permissions());
  draft.Replace();
}

}  // namespace linserve::io
