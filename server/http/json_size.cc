#include "server/http/json_size.h"

#include <algorithm>

namespace linserve::server {
namespace {

constexpr int kDeepestJson = 32;
constexpr size_t kLeastJsonValues = size_t{1} << 20;
// Parsed, an object, a list or a key takes the room of this many more numbers.
constexpr size_t kValuesOfAStructure = 3;

}  // namespace

absl::StatusOr<size_t> CountJsonValues(std::string_view json, size_t message_bytes) {
  int depth = 0;
  size_t values = 0;
  char quote = 0;  // protobuf's parser takes either kind
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
      continue;
    }
    if (c == '"' || c == '\'') quote = c;
    if (c == ',') ++values;
    if (c == '[' || c == '{' || c == ':') values += kValuesOfAStructure;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > kDeepestJson) {
      return InvalidArgument("the JSON is nested more than {} deep", kDeepestJson);
    }
  }
  const size_t most = std::max(kLeastJsonValues, message_bytes / sizeof(double));
  if (values <= most) return values;
  return ResourceExhausted(
      "the JSON counts as {} values, and --max-message-bytes allows {}; send fewer rows, send "
      "columns, or use a gRPC stream",
      values, most);
}

}  // namespace linserve::server
