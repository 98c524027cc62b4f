#include "server/rpc/compression.h"

#include <new>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <zlib.h>

namespace linserve::server {
namespace {

constexpr int kGzipOrZlibHeader = MAX_WBITS + 32;
constexpr size_t kInflationStep = size_t{64} << 10;

}  // namespace

// The C++ API does not show a message's flag, so this goes by its first byte. As protobuf, gzip's
// would be no valid tag, and zlib's an integer in field 15, which no request has.
bool IsCompressed(const grpc::ByteBuffer& bytes) {
  grpc::Slice first;
  if (bytes.Length() == 0) return false;
  if (!bytes.TrySingleSlice(&first).ok()) {
    std::vector<grpc::Slice> slices;
    if (!bytes.Dump(&slices).ok()) return false;
    for (size_t i = 0; first.size() == 0; ++i) first = slices.at(i);
  }
  return *first.begin() == 0x1f || *first.begin() == 0x78;
}

absl::StatusOr<std::string> Inflate(const grpc::ByteBuffer& bytes, size_t most_bytes) {
  grpc::Slice input;
  z_stream stream{};
  if (!bytes.DumpToSingleSlice(&input).ok() || inflateInit2(&stream, kGzipOrZlibHeader) != Z_OK) {
    throw std::bad_alloc();
  }
  const absl::Cleanup end = [&] { inflateEnd(&stream); };
  stream.next_in = const_cast<Bytef*>(input.begin());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string message;
  int result = Z_OK;
  while (result == Z_OK) {
    Bytef step[kInflationStep];
    stream.next_out = step;
    stream.avail_out = sizeof(step);
    result = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > most_bytes) {
      return ResourceExhausted(
          "uncompressed, the message has more than the {} bytes that --max-message-bytes allows; "
          "send the data as a stream of smaller messages",
          most_bytes);
    }
    message.append(reinterpret_cast<const char*>(step), sizeof(step) - stream.avail_out);
  }
  if (result == Z_STREAM_END && stream.avail_in == 0) return message;
  return InvalidArgument("the compressed message is damaged");
}

}  // namespace linserve::server
