#pragma once

#include <cstddef>
#include <string_view>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/zero_copy_stream.h>

namespace linserve::server {

// What a serialised message holds, counted without allocating. A few bytes on the wire can be a
// whole object in memory, so the size alone says little.
struct WireCensus {
  size_t messages = 0;
  size_t strings = 0;
  size_t integers = 0;
  size_t bytes = 0;  // in strings and in numbers of a fixed size

  // About what the parsed message takes, together with a table made of it.
  size_t ParsedBytes() const;
};

// Counts up to the first fault, where a parser would stop too.
WireCensus CountWire(const google::protobuf::Descriptor& type,
                     google::protobuf::io::ZeroCopyInputStream& input);
WireCensus CountWire(const google::protobuf::Descriptor& type, std::string_view bytes);

}  // namespace linserve::server
