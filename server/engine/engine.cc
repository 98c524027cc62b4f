// The C interface of liblinserve-engine-1.so, which client/python/linserve/_engine.py calls. It has
// no type of Python's, so one library serves every release of Python. A change to it needs a new
// number in the library's name.

#include <malloc.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/codec/fault_codec.h"
#include "server/engine/engine_call.h"
#include "server/log/log.h"

namespace linserve::server {
namespace {

struct OpenCall {
  EngineCall call;
  std::string details;
};

absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(std::vector<std::string> flags) {
  ASSIGN_OR_RETURN(const Settings settings, ReadEngineSettings(std::move(flags)));
  SetLogLevel(settings.log_level);
  std::unique_ptr<Engine> engine(new Engine{.service = {settings, [] { malloc_trim(0); }}});
  RETURN_IF_ERROR(engine->service.Open());
  return engine;
}

}  // namespace

extern "C" {

// What linserve_await found. Its bytes last until the next use of the call.
struct EngineEvent {
  int kind;  // an EngineCall::Event
  int code;  // of the status, once the call has ended
  int busy;
  const char* data;  // a reply, or the status's message
  size_t size;
  const char* details;  // as in gRPC's trailer
  size_t details_size;
};

// Returns null, and the cause in `error`, if the flags or the registry are at fault.
Engine* linserve_open(const char* const* flags, size_t count, char* error, size_t error_size) {
  Engine* handle = nullptr;
  const absl::Status status = Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(auto engine, OpenEngine({flags, flags + count}));
    handle = engine.release();
    return absl::OkStatus();
  });
  error[status.message().copy(error, error_size - 1)] = '\0';
  return handle;
}

// Its calls must have been ended. They may be freed later.
void linserve_close(Engine* engine) { delete engine; }

// Returns null if there is no such method, or no room for another thread.
OpenCall* linserve_start(Engine* engine, const char* name) {
  const std::vector<Method>& methods = engine->service.methods();
  const auto method = std::ranges::find(methods, std::string_view(name), &Method::name);
  if (method == methods.end()) return nullptr;
  OpenCall* open = nullptr;
  Guarded([&] {
    open = new OpenCall{.call = {*engine, *method}};
    return absl::OkStatus();
  }).IgnoreError();
  return open;
}

// Null `bytes` end the sending side. Returns 1, or 0 if the call has ended, or -1 without memory.
int linserve_send(OpenCall* open, const char* bytes, size_t size, const Loan* loans, size_t count) {
  int result = -1;
  Guarded([&] {
    std::optional<EngineCall::Request> request;
    if (bytes != nullptr) request = {{bytes, size}, {loans, loans + count}};
    result = open->call.Send(std::move(request)) ? 1 : 0;
    return absl::OkStatus();
  }).IgnoreError();
  return result;
}

void linserve_await(OpenCall* open, int milliseconds, EngineEvent* event) {
  const EngineCall::Event kind = open->call.Await(std::chrono::milliseconds(milliseconds));
  std::string_view data = open->call.reply();
  *event = {.kind = static_cast<int>(kind)};
  if (kind == EngineCall::Event::kEnded) {
    const Outcome& outcome = open->call.outcome();
    if (!outcome.faults.empty())
      open->details = StatusDetails(outcome.code, outcome.message, outcome.faults);
    data = outcome.message;
    event->code = static_cast<int>(outcome.code);
    event->busy = outcome.busy ? 1 : 0;
  }
  event->data = data.data();
  event->size = data.size();
  event->details = open->details.data();
  event->details_size = open->details.size();
}

// Cancels the call if it is under way. Once this returns, no lent array is in use.
void linserve_end(OpenCall* open) { open->call.End(); }

void linserve_free(OpenCall* open) { delete open; }

}  // extern "C"

}  // namespace linserve::server
