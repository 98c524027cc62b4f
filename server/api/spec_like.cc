#include "server/api/spec_like.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <google/protobuf/descriptor.h>

namespace linserve::server {
namespace {

void ClearReplacedLists(const google::protobuf::Message& changes, google::protobuf::Message& base) {
  const google::protobuf::Reflection& reflection = *changes.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(changes, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->is_repeated()) {
      reflection.ClearField(&base, field);
    } else if (field->message_type() != nullptr) {
      ClearReplacedLists(reflection.GetMessage(changes, field),
                         *reflection.MutableMessage(&base, field));
    }
  }
}

// An entry after the first `earlier` takes the place of the one among them with the same key.
template <typename Entry, typename KeyOf>
void ReplaceEarlierEntries(int earlier, google::protobuf::RepeatedPtrField<Entry>& list,
                           const KeyOf& key_of) {
  std::map<decltype(key_of(list[0])), int> places;
  int size = std::min(earlier, list.size());
  for (int i = 0; i < size; ++i) places.emplace(key_of(list[i]), i);
  for (int i = size; i < list.size(); ++i) {
    const auto place = places.find(key_of(list[i]));
    list.SwapElements(i, place == places.end() ? size++ : place->second);
  }
  list.DeleteSubrange(size, list.size() - size);
}

}  // namespace

v1::Spec WithChanges(v1::Spec earlier, const v1::Spec& changes) {
  ClearReplacedLists(changes, earlier);
  earlier.MergeFrom(changes);
  return earlier;
}

v1::Spec WithoutRepeats(const v1::Spec& earlier, v1::Spec whole) {
  v1::FeatureSpec& features = *whole.mutable_features();
  ReplaceEarlierEntries(
      earlier.features().maps_size(), *features.mutable_maps(), [](const v1::FeatureMap& map) {
        return std::pair(map.kind_case(),
                         std::vector<std::string>(map.columns().begin(), map.columns().end()));
      });
  ReplaceEarlierEntries(earlier.features().derived_size(), *features.mutable_derived(),
                        [](const v1::DerivedColumn& column) { return std::string(column.name()); });
  ReplaceEarlierEntries(earlier.inputs().drop_size(), *whole.mutable_inputs()->mutable_drop(),
                        [](const std::string& name) { return name; });
  return whole;
}

}  // namespace linserve::server
