#pragma once

#include <string>
#include <vector>

#include "server/api/call.h"

namespace linserve::server {

// How a call uses a model. That decides what a caller is told of one outside its scope, which is
// the same whether or not the model exists.
enum class Use {
  kReads,    // NOT_FOUND
  kChanges,  // NOT_FOUND
  kCreates,  // PERMISSION_DENIED
  kProbes,   // an empty reply
};

// A field of a request that names a model, as NAME or NAME@WHICH.
struct ModelField {
  std::string path;  // such as "start.like"
  Use use = Use::kReads;
};
using ModelFields = std::vector<ModelField>;

// Whether the handler may see the request. False asks for an empty reply.
absl::StatusOr<bool> CheckScope(const ModelFields& fields, const Message& request, Call& call);

// A stream whose every message passes CheckScope.
class ScopedStream : public Stream {
 public:
  ScopedStream(const ModelFields& fields, Stream& stream, Call& call)
      : fields_(fields), stream_(stream), call_(call) {}

  absl::StatusOr<bool> Read(Message* message) override;
  absl::Status Write(const Message& message) override { return stream_.Write(message); }
  void Offer(const Message& message) override { stream_.Offer(message); }

 private:
  const ModelFields& fields_;
  Stream& stream_;
  Call& call_;
};

}  // namespace linserve::server
