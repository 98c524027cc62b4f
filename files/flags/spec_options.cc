#include "files/flags/spec_options.h"

#include <algorithm>

namespace linserve::files {
namespace {

using ProtoField = google::protobuf::FieldDescriptor;

// The field at a path, with the message that holds it.
std::pair<google::protobuf::Message*, const ProtoField*> FieldAt(v1::Spec& spec,
                                                                 const std::string& path) {
  google::protobuf::Message* holder = &spec;
  const size_t dot = path.find('.');
  if (dot != std::string::npos) {
    const ProtoField* part = v1::FeatureMap::descriptor()->FindFieldByName(path.substr(0, dot));
    if (part != nullptr)
      holder = &MapOfKind(spec, static_cast<v1::FeatureMap::KindCase>(part->number()));
    part = holder->GetDescriptor()->FindFieldByName(path.substr(0, dot));
    holder = holder->GetReflection()->MutableMessage(holder, part);
  }
  return {holder, holder->GetDescriptor()->FindFieldByName(path.substr(dot + 1))};
}

void SetField(v1::Spec& spec, const SpecOption& option, const std::vector<std::string>& texts) {
  const auto [holder, field] = FieldAt(spec, option.path);
  const google::protobuf::Reflection& reflection = *holder->GetReflection();
  if (!option.adds) reflection.ClearField(holder, field);
  const bool adds = field->is_repeated();
  for (const std::string& text : texts) {
    switch (field->cpp_type()) {
      case ProtoField::CPPTYPE_BOOL:
        reflection.SetBool(holder, field, option.ChoiceOf(text) != 0);
        break;
      case ProtoField::CPPTYPE_ENUM:
        reflection.SetEnumValue(holder, field, option.ChoiceOf(text));
        break;
      case ProtoField::CPPTYPE_DOUBLE:
        adds ? reflection.AddDouble(holder, field, NumberValue(text))
             : reflection.SetDouble(holder, field, NumberValue(text));
        break;
      case ProtoField::CPPTYPE_UINT32:
        adds ? reflection.AddUInt32(holder, field, CountValue(text))
             : reflection.SetUInt32(holder, field, CountValue(text));
        break;
      default:
        adds ? reflection.AddString(holder, field, text)
             : reflection.SetString(holder, field, text);
    }
  }
}

}  // namespace

int SpecOption::ChoiceOf(const std::string& word) const {
  std::vector<std::string> words;
  for (const auto& [known, number] : choices) {
    if (word == known) return number;
    words.push_back(known);
  }
  FailOnChoice(word, words);
}

Flag SpecOption::PlainFlag(v1::Spec& spec) const {
  v1::Spec probe;
  const ProtoField* field = FieldAt(probe, path).second;
  const auto set = [this, &spec](const std::vector<std::string>& texts) {
    SetField(spec, *this, texts);
  };
  Flag made{.name = flag, .value_name = value_name, .help = help};
  if (value_name.empty()) {
    made.handler = Flag::Switch([set] { set({""}); });
  } else if (!field->is_repeated()) {
    made.handler = Flag::Value([set](const std::string& text) { set({text}); });
  } else if (field->cpp_type() == ProtoField::CPPTYPE_STRING) {
    made.handler = Flag::Values(set);
  } else {
    made.handler = Flag::Value([this, set](const std::string& list) {
      set(list == "auto" && value_name.starts_with("auto|") ? std::vector<std::string>()
                                                            : SplitAtCommas(list));
    });
  }
  if (value_name.empty() || value_name.find('|') != std::string::npos) return made;
  for (const auto& choice : choices)
    made.help += (&choice == choices.data() ? ": " : ", ") + choice.first;
  return made;
}

std::span<const SpecOption> SpecOptions() {
  static const std::vector<SpecOption> kOptions = {
#include "files/flags/spec_options.inc"
  };
  return kOptions;
}

const SpecOption* OptionAt(const std::string& path) {
  const auto found = std::ranges::find(SpecOptions(), path, &SpecOption::path);
  return found == SpecOptions().end() ? nullptr : &*found;
}

v1::FeatureMap& MapOfKind(v1::Spec& spec, v1::FeatureMap::KindCase kind) {
  auto& maps = *spec.mutable_features()->mutable_maps();
  const auto known = std::ranges::find(maps, kind, &v1::FeatureMap::kind_case);
  return known == maps.end() ? *maps.Add() : *known;
}

}  // namespace linserve::files
