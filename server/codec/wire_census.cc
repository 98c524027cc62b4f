#include "server/codec/wire_census.h"

#include <algorithm>
#include <climits>
#include <cstdint>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

namespace linserve::server {
namespace {

enum WireType : uint32_t { kVarint, kFixed64, kDelimited, kStartGroup, kEndGroup, kFixed32 };

class WireCounter {
 public:
  explicit WireCounter(google::protobuf::io::ZeroCopyInputStream& input) : input_(&input) {}

  // Counts the fields of one message, whose type is null if it is unknown. False after a fault.
  bool CountFields(const google::protobuf::Descriptor* type) {
    ++census.messages;
    if (!input_.IncrementRecursionDepth()) return false;
    for (uint32_t tag = 0; (tag = input_.ReadTag()) != 0 && (tag & 7) != kEndGroup;) {
      if (!CountField(type, tag)) return false;
    }
    input_.DecrementRecursionDepth();
    return true;
  }

  WireCensus census;

 private:
  using Field = google::protobuf::FieldDescriptor;

  bool CountField(const google::protobuf::Descriptor* type, uint32_t tag) {
    uint64_t number = 0;
    switch (tag & 7) {
      case kVarint:
        ++census.integers;
        return input_.ReadVarint64(&number);
      case kFixed64:
        return CountBytes(8);
      case kFixed32:
        return CountBytes(4);
      case kStartGroup:
        return CountFields(nullptr);
      case kDelimited:
        return input_.ReadVarint64(&number) && number <= INT_MAX &&
               CountDelimited(type ? type->FindFieldByNumber(static_cast<int>(tag >> 3)) : nullptr,
                              static_cast<int>(number));
      default:
        return false;
    }
  }

  bool CountDelimited(const Field* field, int length) {
    if (field == nullptr || field->cpp_type() == Field::CPPTYPE_STRING) {
      ++census.strings;
      return CountBytes(length);
    }
    if (field->type() == Field::TYPE_DOUBLE || field->type() == Field::TYPE_FLOAT) {
      return CountBytes(length);
    }
    const auto outer = input_.PushLimit(length);
    const bool whole = field->message_type() ? CountFields(field->message_type()) : CountVarints();
    input_.PopLimit(outer);
    return whole;
  }

  bool CountBytes(int count) {
    const int before = input_.CurrentPosition();
    const bool whole = input_.Skip(count);
    census.bytes += input_.CurrentPosition() - before;
    return whole;
  }

  // Only the last byte of each is below 128.
  bool CountVarints() {
    const void* data = nullptr;
    for (int size = 0; input_.GetDirectBufferPointer(&data, &size);) {
      const auto* bytes = static_cast<const uint8_t*>(data);
      census.integers += std::count_if(bytes, bytes + size, [](uint8_t b) { return b < 128; });
      if (!input_.Skip(size)) return false;
    }
    return true;
  }

  google::protobuf::io::CodedInputStream input_;
};

}  // namespace

// A message is an object with a place in its parent and in the arena's list of destructors. A
// string is there twice, in the message and in the table, and an array doubles as it grows.
size_t WireCensus::ParsedBytes() const {
  return 64 * messages + 80 * strings + 20 * integers + 2 * bytes;
}

WireCensus CountWire(const google::protobuf::Descriptor& type,
                     google::protobuf::io::ZeroCopyInputStream& input) {
  WireCounter counter(input);
  counter.CountFields(&type);
  return counter.census;
}

WireCensus CountWire(const google::protobuf::Descriptor& type, std::string_view bytes) {
  google::protobuf::io::ArrayInputStream input(bytes.data(), static_cast<int>(bytes.size()));
  return CountWire(type, input);
}

}  // namespace linserve::server
