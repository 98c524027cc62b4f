#include "tests/server/model_mutator.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#include <google/protobuf/descriptor.h>

namespace linserve::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// The messages that have each field, set or not, by the field's name.
using Sites = std::map<std::string, std::pair<const FieldDescriptor*, std::vector<Message*>>>;

void FindSites(Message& message, Sites& sites, std::vector<std::string>& texts) {
  const Reflection& r = *message.GetReflection();
  for (int f = 0; f < message.GetDescriptor()->field_count(); ++f) {
    const FieldDescriptor* field = message.GetDescriptor()->field(f);
    // Nothing reads a given spec, and its many fields would take most of the changes.
    if (field->is_map() || field->name() == "given_spec") continue;
    auto& [known, owners] = sites[std::string(field->full_name())];
    known = field;
    owners.push_back(&message);
    const bool list = field->is_repeated();
    const int count = list ? r.FieldSize(message, field) : r.HasField(message, field);
    for (int i = 0; i < std::min(count, 30); ++i) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        FindSites(list ? *r.MutableRepeatedMessage(&message, field, i)
                       : *r.MutableMessage(&message, field),
                  sites, texts);
      } else if (field->type() == FieldDescriptor::TYPE_STRING) {
        texts.push_back(list ? r.GetRepeatedString(message, field, i)
                             : r.GetString(message, field));
      }
    }
  }
}

class Mutator {
 public:
  explicit Mutator(std::mt19937_64& random) : random_(random) {}

  void Mutate(Message& root) {
    Sites sites;
    FindSites(root, sites, texts_);
    const auto& [field, owners] = std::next(sites.begin(), Below(sites.size()))->second;
    Message& message = *owners[Below(owners.size())];
    const Reflection& r = *message.GetReflection();
    const int size = field->is_repeated() ? r.FieldSize(message, field) : 0;
    const int action = Below(8);
    if (action == 0) return r.ClearField(&message, field);
    if (!field->is_repeated()) return Change(message, field, -1);
    if (action == 1 && size > 0) return r.RemoveLast(&message, field);
    if (action == 2 && size > 0) return r.SwapElements(&message, field, Below(size), Below(size));
    Change(message, field, action == 3 || size == 0 ? size : Below(size));
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  template <typename T>
  T OneOf(const std::vector<T>& values) {
    return values[Below(values.size())];
  }

  template <typename T>
  T Whole(T old) {
    const auto near = static_cast<uint64_t>(old);
    return static_cast<T>(OneOf<uint64_t>({0, 1, 2, 3, near + 1, near - 1, near * 2, random_() % 40,
                                           INT32_MAX, 4'000'000'000, INT64_MAX, UINT64_MAX}));
  }
  double Real(double old) {
    return OneOf<double>({0, 1, -1, 0.5, -old, old * 2, old + 1, 1e-320, 1e19, 1e300, -1e300,
                          1.7e308, -1.7e308, HUGE_VAL, -HUGE_VAL, std::nan("")});
  }

  // `at` is -1 for a single value, and the list's size to add an entry.
  void Change(Message& m, const FieldDescriptor* f, int at) {
    const Reflection& r = *m.GetReflection();
    const bool add = at >= 0 && at == r.FieldSize(m, f);
    // NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a part of a name.
#define OLD(Type) (at < 0 ? r.Get##Type(m, f) : add ? 0 : r.GetRepeated##Type(m, f, at))
#define SET(Type, value)                    \
  return at < 0 ? r.Set##Type(&m, f, value) \
         : add  ? r.Add##Type(&m, f, value) \
                : r.SetRepeated##Type(&m, f, at, value)
    // NOLINTEND(bugprone-macro-parentheses)
    switch (f->cpp_type()) {
         // clang-format off
      case FieldDescriptor::CPPTYPE_INT32: SET(Int32, Whole<int32_t>(OLD(Int32)));
      case FieldDescriptor::CPPTYPE_UINT32: SET(UInt32, Whole<uint32_t>(OLD(UInt32)));
      case FieldDescriptor::CPPTYPE_INT64: SET(Int64, Whole<int64_t>(OLD(Int64)));
      case FieldDescriptor::CPPTYPE_UINT64: SET(UInt64, Whole<uint64_t>(OLD(UInt64)));
      case FieldDescriptor::CPPTYPE_DOUBLE: SET(Double, Real(OLD(Double)));
      case FieldDescriptor::CPPTYPE_FLOAT: SET(Float, OneOf<float>({0, 3e38F, -3e38F, NAN}));
      case FieldDescriptor::CPPTYPE_BOOL: SET(Bool, !OLD(Bool));
      case FieldDescriptor::CPPTYPE_ENUM: SET(EnumValue, Below(f->enum_type()->value_count() + 2) - 1);
      case FieldDescriptor::CPPTYPE_STRING: SET(String, OneOf(texts_));
      case FieldDescriptor::CPPTYPE_MESSAGE: break;
        // clang-format on
    }
#undef OLD
#undef SET
    if (at < 0) return void(r.MutableMessage(&m, f));
    // The entry becomes an empty one, or a copy of another.
    Message* entry = add ? r.AddMessage(&m, f) : r.MutableRepeatedMessage(&m, f, at);
    const Message& other = r.GetRepeatedMessage(m, f, Below(r.FieldSize(m, f)));
    &other == entry ? entry->Clear() : entry->CopyFrom(other);
  }

  std::mt19937_64& random_;
  std::vector<std::string> texts_ = {"", "nan", "1e999", "é"};
};

}  // namespace

void MutateStructure(Message& message, std::mt19937_64& random) { Mutator(random).Mutate(message); }

}  // namespace linserve::server
