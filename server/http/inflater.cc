#include "server/http/inflater.h"

#include <array>
#include <new>

namespace linserve::server {

Inflater::Inflater() {
  constexpr int kEitherFormat = 32;
  if (inflateInit2(&stream_, MAX_WBITS + kEitherFormat) != Z_OK) throw std::bad_alloc();
}

absl::Status Inflater::Feed(std::string_view piece, HttpRequest::Receiver receiver) {
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.data()));
  stream_.avail_in = piece.size();
  std::array<char, size_t{16} << 10> bytes;
  while (stream_.avail_in > 0 || (stream_.avail_out == 0 && !complete_)) {
    if (complete_) inflateReset(&stream_);  // gzip files may be joined
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = bytes.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      return InvalidArgument("the body is not valid gzip or deflate: {}",
                             stream_.msg != nullptr ? stream_.msg : zError(result));
    }
    complete_ = result == Z_STREAM_END;
    RETURN_IF_ERROR(receiver({bytes.data(), bytes.size() - stream_.avail_out}));
  }
  return absl::OkStatus();
}

}  // namespace linserve::server
