#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <google/protobuf/message.h>

// Within CopyFields: copies each listed member, such as own.rows, as the field of the same name.
#define LINSERVE_COPY(...) copy.Members(#__VA_ARGS__, __VA_ARGS__)

namespace linserve::server {

// Copies the members of a struct to the fields of a message, or the reverse. A struct lists them
// once, for both directions, in a function `CopyFields(FieldCopy copy, Struct& own)`, which changes
// `own` only where the copy reads. Enums have the same numbers on both sides.
class FieldCopy {
 public:
  using Message = google::protobuf::Message;
  using Field = google::protobuf::FieldDescriptor;

  template <typename T>
  static T Decode(const Message& message, T own = {}) {
    CopyFields(FieldCopy(&message, nullptr), own);
    return own;
  }

  template <typename T>
  static void Encode(const T& own, Message* message) {
    CopyFields(FieldCopy(message, message), const_cast<T&>(own));
  }

  bool reads() const { return out_ == nullptr; }
  bool Has(std::string_view name) const { return reflection().HasField(*in_, Find(name)); }

  template <typename... T>
  void Members(std::string_view list, T&... members) const {
    const auto next_name = [&] {
      list.remove_prefix(list.find('.') + 1);
      return list.substr(0, list.find(','));
    };
    ((*this)(next_name(), members), ...);
  }

  template <typename T>
  void operator()(std::string_view name, T& value) const {
    reads() ? Read(Find(name), -1, value) : Write(Find(name), value);
  }

  template <typename T>
  void operator()(std::string_view name, std::optional<T>& value) const {
    if (Has(name) && reads()) value.emplace();
    if (value) (*this)(name, *value);
  }

  template <typename T>
  void operator()(std::string_view name, std::vector<T>& values) const {
    const Field* field = Find(name);
    if (const int size = reflection().FieldSize(*in_, field); reads()) values.resize(size);
    for (int i = 0; i < std::ssize(values); ++i)
      reads() ? Read(field, i, values[i]) : Write(field, values[i]);
  }

  void operator()(std::string_view name, std::map<std::string, double>& values) const {
    std::vector<Entry> entries;
    entries.reserve(values.size());
    for (const auto& [key, value] : values) entries.push_back({key, value});
    (*this)(name, entries);
    for (size_t i = 0; reads() && i < entries.size(); ++i)
      values[entries[i].key] = entries[i].value;
  }

 private:
  struct Entry {
    std::string key;
    double value = 0;
    friend void CopyFields(FieldCopy copy, Entry& own) { LINSERVE_COPY(own.key, own.value); }
  };

  FieldCopy(const Message* in, Message* out) : in_(in), out_(out) {}
  const google::protobuf::Reflection& reflection() const { return *in_->GetReflection(); }
  const Field* Find(std::string_view name) const {
    return in_->GetDescriptor()->FindFieldByName(std::string(name));
  }

  static bool IsWide(const Field* field) { return field->cpp_type() == Field::CPPTYPE_UINT64; }

  // `index` is -1 for a field that is not repeated.
  template <typename T>
  void Read(const Field* field, int index, T& value) const {
#define LINSERVE_GET(Kind)                         \
  (index < 0 ? reflection().Get##Kind(*in_, field) \
             : reflection().GetRepeated##Kind(*in_, field, index))
    if constexpr (std::is_same_v<T, std::string>)
      value = LINSERVE_GET(String);
    else if constexpr (std::is_same_v<T, bool>)
      value = LINSERVE_GET(Bool);
    else if constexpr (std::is_same_v<T, double>)
      value = LINSERVE_GET(Double);
    else if constexpr (std::is_same_v<T, int64_t>)
      value = LINSERVE_GET(Int64);
    else if constexpr (std::is_unsigned_v<T>)
      value = IsWide(field) ? LINSERVE_GET(UInt64) : LINSERVE_GET(UInt32);
    else if constexpr (std::is_enum_v<T>)
      value = static_cast<T>(LINSERVE_GET(EnumValue));
    else if constexpr (std::is_base_of_v<Message, T>)
      value.CopyFrom(LINSERVE_GET(Message));
    else
      CopyFields(FieldCopy(&LINSERVE_GET(Message), nullptr), value);
#undef LINSERVE_GET
  }

  template <typename T>
  void Write(const Field* field, T& value) const {
    const bool adds = field->is_repeated();
#define LINSERVE_PUT(Kind, x) \
  (adds ? reflection().Add##Kind(out_, field, x) : reflection().Set##Kind(out_, field, x))
    if constexpr (std::is_same_v<T, std::string>)
      LINSERVE_PUT(String, value);
    else if constexpr (std::is_same_v<T, bool>)
      LINSERVE_PUT(Bool, value);
    else if constexpr (std::is_same_v<T, double>)
      LINSERVE_PUT(Double, value);
    else if constexpr (std::is_same_v<T, int64_t>)
      LINSERVE_PUT(Int64, value);
    else if constexpr (std::is_unsigned_v<T>)
      IsWide(field) ? LINSERVE_PUT(UInt64, value) : LINSERVE_PUT(UInt32, value);
    else if constexpr (std::is_enum_v<T>)
      LINSERVE_PUT(EnumValue, static_cast<int>(value));
    else if constexpr (std::is_base_of_v<Message, T>)
      reflection().MutableMessage(out_, field)->CopyFrom(value);
    else
      Encode(value, adds ? reflection().AddMessage(out_, field)
                         : reflection().MutableMessage(out_, field));
#undef LINSERVE_PUT
  }

  const Message* in_;
  Message* out_;  // null when reading
};

}  // namespace linserve::server
