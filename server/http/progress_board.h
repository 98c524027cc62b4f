#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "linserve/v1/training.pb.h"

namespace linserve::server {

// How far the trainings under /csv have come. An HTTP call has only one reply, so its caller asks
// for this in other calls. Safe to share between threads.
class ProgressBoard {
 public:
  // The name of the caller, and the id that it gave its request.
  using Key = std::pair<std::string, std::string>;

  // One training's place on the board, which it leaves when this is destroyed.
  class Entry {
   public:
    Entry(ProgressBoard& board, Key key) : board_(board), key_(std::move(key)) {}
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void Post(const v1::Progress& progress);

   private:
    ProgressBoard& board_;
    const Key key_;
  };

  // Empty before the training's upload has ended, and after its reply.
  std::optional<v1::Progress> Find(const Key& key) const;

 private:
  mutable std::mutex mutex_;
  std::map<Key, v1::Progress> posted_;
};

}  // namespace linserve::server
