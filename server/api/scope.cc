#include "server/api/scope.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/descriptor.h>

#include "server/registry/model_ref.h"

namespace linserve::server {
namespace {

absl::StatusOr<std::string> TextAt(const Message& message, const std::string& path) {
  const size_t dot = path.find('.');
  const auto* field = message.GetDescriptor()->FindFieldByName(path.substr(0, dot));
  if (field == nullptr) return absl::InternalError("the request has no field " + path);
  if (dot == path.npos) return message.GetReflection()->GetString(message, field);
  return TextAt(message.GetReflection()->GetMessage(message, field), path.substr(dot + 1));
}

}  // namespace

absl::StatusOr<bool> CheckScope(const ModelFields& fields, const Message& request, Call& call) {
  if (call.caller->SeesAll()) return true;
  for (const ModelField& field : fields) {
    ASSIGN_OR_RETURN(const std::string text, TextAt(request, field.path));
    const std::string name = text.substr(0, text.find('@'));
    if (text.empty() || call.caller->Sees(name)) continue;
    RETURN_IF_ERROR(CheckModelName(name));
    call.subject = {.name = name};
    if (field.use == Use::kProbes) return false;
    if (field.use != Use::kCreates) return NoSuchModel(name);
    return absl::PermissionDeniedError(
        fmt::format("the name '{}' is outside the token's scope, which is {}", name,
                    absl::StrJoin(call.caller->scope, ",")));
  }
  return true;
}

absl::StatusOr<bool> ScopedStream::Read(Message* message) {
  ASSIGN_OR_RETURN(const bool more, stream_.Read(message));
  if (!more) return false;
  return CheckScope(fields_, *message, call_);
}

}  // namespace linserve::server
