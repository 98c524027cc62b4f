#include "server/rpc/grpc_service.h"

#include <algorithm>
#include <memory>
#include <optional>

#include <google/protobuf/arena.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/rpc_service_method.h>

#include "server/rpc/blocking_stream.h"
#include "server/rpc/compression.h"

namespace linserve::server {
namespace {

// Parsing this much takes about as long as a brief prediction may.
constexpr size_t kLargestBriefRequest = size_t{256} << 10;
// Holds a one-row request and its reply, so that they need no allocation.
constexpr size_t kArenaOnStack = size_t{16} << 10;
// Requests that wait for a thread may hold this many messages of the largest size.
constexpr size_t kWaitingMessages = 16;
constexpr size_t kLeastWaitingBytes = size_t{64} << 20;
constexpr size_t kBytesOfACall = size_t{8} << 10;

// Parses, handles and serialises. Empty if the handler declines.
template <typename Handler>
std::optional<absl::Status> Exchange(const Method& method, const Handler& handler, Call& call,
                                     size_t most_bytes, const grpc::ByteBuffer& request_bytes,
                                     grpc::ByteBuffer* response_bytes) {
  bool declined = false;
  absl::Status status = Guarded([&]() -> absl::Status {
    alignas(std::max_align_t) char block[kArenaOnStack];
    google::protobuf::Arena arena(block, sizeof(block));
    Message* request = method.request->New(&arena);
    Message* response = method.response->New(&arena);
    RETURN_IF_ERROR(ParseMessage(request_bytes, most_bytes, request));
    const std::optional<absl::Status> result = handler(call, *request, response);
    declined = !result;
    if (!result || !result->ok()) return result.value_or(absl::OkStatus());
    ASSIGN_OR_RETURN(*response_bytes, SerializeMessage(*response));
    return absl::OkStatus();
  });
  if (declined) return std::nullopt;
  return status;
}

}  // namespace

GrpcService::GrpcService(const std::vector<Method>& methods, const Gate& gate,
                         const ServerLimits& limits, size_t threads)
    : gate_(gate),
      limits_(limits),
      streams_{limits.streams,
               ResourceExhausted("{} streams and Train calls are open, which is all that "
                                 "--max-streams allows; try again later",
                                 limits.streams),
               CallThreads(limits.streams)},
      short_calls_{std::max(kLeastWaitingBytes, kWaitingMessages * limits.message_bytes),
                   ResourceExhausted("the server is overloaded: waiting requests hold over {} "
                                     "times --max-message-bytes; try again later",
                                     kWaitingMessages),
                   CallThreads(2 * threads + 4)} {
  for (const Method& method : methods) {
    NamedService& service = services_[method.service];
    if (method.stream) {
      service.Add(method, new grpc::internal::CallbackBidiHandler<Bytes, Bytes>(
                              std::bind_front(&GrpcService::StartStream, this, std::cref(method))));
    } else {
      service.Add(method, new grpc::internal::CallbackUnaryHandler<Bytes, Bytes>(
                              std::bind_front(&GrpcService::StartUnary, this, std::cref(method))));
    }
  }
}

void GrpcService::RegisterWith(grpc::ServerBuilder& builder) {
  for (auto& [name, service] : services_) builder.RegisterService(&service);
}

// These are the steps of generated code for a "raw callback" method. On the wire, a stream in one
// direction is the same as a stream in both.
void GrpcService::NamedService::Add(const Method& method, grpc::internal::MethodHandler* handler) {
  using grpc::internal::RpcMethod;
  const int index = static_cast<int>(paths.size());
  paths.push_back(fmt::format("/{}/{}", method.service, method.name));
  AddMethod(new grpc::internal::RpcServiceMethod(
      paths.back().c_str(), method.stream ? RpcMethod::BIDI_STREAMING : RpcMethod::NORMAL_RPC,
      nullptr));
  MarkMethodRawCallback(index, handler);
}

grpc::ServerUnaryReactor* GrpcService::StartUnary(const Method& method,
                                                  grpc::CallbackServerContext* context,
                                                  const Bytes* request, Bytes* response) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  GrpcCall call(context);
  std::optional<absl::Status> status;
  if (absl::Status admission = gate_.Enter(method, call); !admission.ok()) {
    status = std::move(admission);
  } else if (method.at_once && request->Length() <= kLargestBriefRequest &&
             !IsCompressed(*request)) {
    status = Exchange(method, method.at_once, call, limits_.message_bytes, *request, response);
  }
  if (status) {
    reactor->Finish(call.ToGrpc(gate_.Leave(method, call, *status)));
    return reactor;
  }

  const auto kept = std::make_shared<GrpcCall>(call);
  const auto work = [=, this, &method]() -> absl::Status {
    RETURN_IF_ERROR(kept->CheckCancelled());
    return Exchange(method, method.unary, *kept, limits_.message_bytes, *request, response).value();
  };
  const auto finish = [=, this, &method](const absl::Status& result) {
    reactor->Finish(kept->ToGrpc(gate_.Leave(method, *kept, result)));
  };
  if (method.lengthy) {
    Dispatch(streams_, 1, work, finish);
  } else {
    Dispatch(short_calls_, request->Length() + kBytesOfACall, work, finish);
  }
  return reactor;
}

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* GrpcService::StartStream(
    const Method& method, grpc::CallbackServerContext* context) {
  auto* stream = new BlockingStream(context, limits_);
  const auto finish = [=, this, &method](const absl::Status& result) {
    stream->Close(gate_.Leave(method, stream->call(), result));
  };
  if (const absl::Status admission = gate_.Enter(method, stream->call()); !admission.ok()) {
    finish(admission);
  } else {
    Dispatch(
        streams_, 1, [stream, &method] { return method.stream(stream->call(), *stream); }, finish);
  }
  return stream;
}

void GrpcService::Dispatch(Lane& lane, size_t load, const std::function<absl::Status()>& work,
                           const std::function<void(const absl::Status&)>& finish) {
  // The load goes down before the caller hears back, so that its next call finds the room.
  const auto conclude = [&lane, load, finish](const absl::Status& status) {
    lane.load -= load;
    finish(status);
  };
  if ((lane.load += load) > lane.capacity) return conclude(lane.refusal);
  const absl::Status started = Guarded([&] {
    lane.threads.Run([work, conclude] { conclude(Guarded(work)); });
    return absl::OkStatus();
  });
  if (!started.ok()) conclude(started);
}

}  // namespace linserve::server
