#include "server/codec/comparison_codec.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/text_format.h>

#include "server/codec/field_copy.h"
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

void CopyFields(FieldCopy copy, Comparison& own) {
  LINSERVE_COPY(own.rows, own.metric, own.model_error, own.candidate_error, own.difference,
                own.lower, own.upper, own.verdict, own.doubt);
}

void CopyFields(FieldCopy copy, EffectChange& own) {
  LINSERVE_COPY(own.term, own.before, own.after, own.change);
}

void EncodeComparison(const Comparison& comparison, const Spec& before, const Spec& after,
                      v1::CompareResponse* message) {
  FieldCopy::Encode(comparison, message->mutable_comparison());
  for (const EffectChange& change : comparison.effect_changes)
    FieldCopy::Encode(change, message->add_effect_changes());
  v1::Spec first;
  v1::Spec second;
  EncodeSpec(before, &first);
  EncodeSpec(after, &second);
  AddSpecChanges(first, second, "", message);
  EncodeWarnings(comparison.warnings, message->mutable_warnings());
}

}  // namespace linserve::server
