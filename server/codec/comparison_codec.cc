#include "server/codec/comparison_codec.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/text_format.h>

#include "server/codec/spec_codec.h"
#include "server/codec/warning_codec.h"

namespace linserve::server {
namespace {

constexpr size_t kLongestSpecChange = 1000;

// One text for each of a list's entries, or for a value that is set.
std::vector<std::string> SpellField(const google::protobuf::Message& message,
                                    const google::protobuf::FieldDescriptor* field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const bool list = field->is_repeated();
  const int count =
      list ? reflection.FieldSize(message, field) : reflection.HasField(message, field);
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  printer.SetUseUtf8StringEscaping(true);
  std::vector<std::string> texts(count);
  for (int i = 0; i < count; ++i) {
    if (field->type() == google::protobuf::FieldDescriptor::TYPE_DOUBLE) {
      texts[i] = fmt::format("{:.6g}", list ? reflection.GetRepeatedDouble(message, field, i)
                                            : reflection.GetDouble(message, field));
    } else {
      printer.PrintFieldValueToString(message, field, list ? i : -1, &texts[i]);
      absl::StripTrailingAsciiWhitespace(&texts[i]);
    }
  }
  return texts;
}

std::string EntriesNotIn(std::vector<std::string> texts, const std::vector<std::string>& others) {
  const std::set<std::string_view> known(others.begin(), others.end());
  std::erase_if(texts, [&](const std::string& text) { return known.contains(text); });
  return Shortened(absl::StrJoin(texts, "; "), kLongestSpecChange);
}

void AddSpecChanges(const google::protobuf::Message& before, const google::protobuf::Message& after,
                    const std::string& prefix, v1::CompareResponse* message) {
  const google::protobuf::Reflection& reflection = *before.GetReflection();
  for (int i = 0; i < before.GetDescriptor()->field_count(); ++i) {
    const google::protobuf::FieldDescriptor* field = before.GetDescriptor()->field(i);
    const std::string path = prefix + std::string(field->name());
    if (field->message_type() != nullptr && !field->is_repeated()) {
      AddSpecChanges(reflection.GetMessage(before, field), reflection.GetMessage(after, field),
                     path + '.', message);
      continue;
    }
    const std::vector<std::string> first = SpellField(before, field);
    const std::vector<std::string> second = SpellField(after, field);
    v1::SpecChange change;
    change.set_field(path);
    change.set_before(EntriesNotIn(first, second));
    change.set_after(EntriesNotIn(second, first));
    if (!change.before().empty() || !change.after().empty()) *message->add_spec_changes() = change;
  }
}

}  // namespace

void EncodeComparison(const Comparison& comparison, const Spec& before, const Spec& after,
                      v1::CompareResponse* message) {
  v1::Comparison& test = *message->mutable_comparison();
  test.set_rows(comparison.rows);
  test.set_metric(comparison.metric);
  test.set_model_error(comparison.model_error);
  test.set_candidate_error(comparison.candidate_error);
  test.set_difference(comparison.difference);
  test.set_lower(comparison.lower);
  test.set_upper(comparison.upper);
  test.set_verdict(static_cast<v1::Verdict>(comparison.verdict));
  test.set_doubt(comparison.doubt);
  for (const EffectChange& effect : comparison.effect_changes) {
    v1::EffectChange* entry = message->add_effect_changes();
    entry->set_term(effect.term);
    if (effect.before) entry->set_before(*effect.before);
    if (effect.after) entry->set_after(*effect.after);
    if (effect.change) entry->set_change(*effect.change);
  }
  v1::Spec first;
  v1::Spec second;
  EncodeSpec(before, &first);
  EncodeSpec(after, &second);
  AddSpecChanges(first, second, "", message);
  EncodeWarnings(comparison.warnings, message->mutable_warnings());
}

}  // namespace linserve::server
