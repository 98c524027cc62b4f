#pragma once

#include <zlib.h>

#include <string_view>

#include "server/http/exchange.h"

namespace linserve::server {

// Undoes gzip or deflate (zlib's format), a piece at a time and in bounded memory.
class Inflater {
 public:
  Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  absl::Status Feed(std::string_view piece, HttpRequest::Receiver receiver);
  // Whether the input so far ends with a checksum, and the checksum was right.
  bool complete() const { return complete_; }

 private:
  z_stream stream_{};
  bool complete_ = false;
};

}  // namespace linserve::server
