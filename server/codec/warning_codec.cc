#include "server/codec/warning_codec.h"

#include <utf8proc.h>
#include <algorithm>

#include "server/codec/fault_codec.h"
#include "server/codec/repeated.h"

namespace linserve::server {
namespace {

constexpr size_t kLongestWarning = 4096;

std::string ValidCharacters(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         static_cast<utf8proc_ssize_t>(text.size()), &character);
    if (length > 0) valid += text.substr(0, length);
    text.remove_prefix(length > 0 ? length : 1);
  }
  return valid;
}

}  // namespace

void EncodeWarnings(const Warnings& warnings, WarningMessages* messages) {
  for (const Warning& warning : warnings) {
    v1::Warning* message = messages->Add();
    message->set_reason(static_cast<v1::WarningReason>(warning.reason));
    message->set_message(Shortened(Worded(warning), kLongestWarning));
    Fill(warning.columns, message->mutable_columns());
    if (!warning.remedies.empty()) message->set_cause(Shortened(warning.message, kLongestWarning));
    EncodeRemedies(warning.remedies, message->mutable_remedies());
    message->set_row(warning.row);
  }
}

Warnings DecodeWarnings(const WarningMessages& messages) {
  Warnings warnings;
  for (const v1::Warning& message : messages) {
    warnings.push_back({.reason = static_cast<WarningReason>(message.reason()),
                        .message = message.remedies().empty() ? message.message() : message.cause(),
                        .columns = ToVector(message.columns()),
                        .remedies = DecodeRemedies(message.remedies()),
                        .row = message.row()});
  }
  return warnings;
}

bool IsUtf8(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return true;
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

std::string Shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return ValidCharacters(text);
  constexpr std::string_view kGap = " [...] ";
  const size_t half = (bytes - kGap.size()) / 2;
  return ValidCharacters(text.substr(0, half))
      .append(kGap)
      .append(ValidCharacters(text.substr(text.size() - half)));
}

}  // namespace linserve::server
