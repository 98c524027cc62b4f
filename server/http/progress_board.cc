#include "server/http/progress_board.h"

namespace linserve::server {

ProgressBoard::Entry::~Entry() {
  const std::scoped_lock lock(board_.mutex_);
  board_.posted_.erase(key_);
}

void ProgressBoard::Entry::Post(const v1::Progress& progress) {
  if (key_.second.empty()) return;
  const std::scoped_lock lock(board_.mutex_);
  board_.posted_[key_] = progress;
}

std::optional<v1::Progress> ProgressBoard::Find(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = posted_.find(key);
  return found == posted_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace linserve::server
