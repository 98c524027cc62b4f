#include "server/rpc/grpc_service.h"

#include <algorithm>
#include <cstdint>
#include <memory>

#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/rpc_service_method.h>

#include "server/api/serve.h"
#include "server/resources/busy.h"
#include "server/rpc/blocking_stream.h"

namespace linserve::server {
namespace {

constexpr size_t kBytesOfACall = size_t{8} << 10;

// Most of these threads wait, for a turn or for the registry, so they are many more than the cores.
// They are also more than one name's long calls can take.
size_t ThreadsOfALane(const ServerLimits& limits) { return std::max<size_t>(128, limits.streams); }

}  // namespace

GrpcService::GrpcService(const std::vector<Method>& methods, const Gate& gate, Backend& backend)
    : gate_(gate),
      backend_(backend),
      streams_{backend.limits.streams,
               Busy(fmt::format("{} streams and Train calls are open, which is all that "
                                "--max-streams allows",
                                backend.limits.streams)),
               CallThreads(backend.limits.streams)},
      small_calls_{
          backend.limits.memory / 32,
          Busy("the server is overloaded: small requests that wait hold a 32nd of --max-memory"),
          CallThreads(ThreadsOfALane(backend.limits))},
      large_calls_{0, absl::OkStatus(), CallThreads(ThreadsOfALane(backend.limits))} {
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
  const auto finish = [=, this, &method](GrpcCall& call, const absl::Status& status) {
    call.Release();
    reactor->Finish(call.ToGrpc(gate_.Leave(method, call, status)));
  };
  const bool small = request->Length() <= kLargestSmallRequest;
  GrpcCall call(backend_.capacity, context);
  call.may_wait = false;
  absl::Status status = gate_.Enter(method, call);
  if (status.ok()) {
    status =
        method.at_once && small ? Serve(method, call, *request, response) : call.CheckMayWait();
  }
  if (!WouldWait(status)) {
    finish(call, status);
    return reactor;
  }

  const auto kept = std::make_shared<GrpcCall>(backend_.capacity, context);
  kept->start = call.start;
  kept->caller = call.caller;
  kept->may_wait = false;
  if (status = kept->Receive(request->Length()); !status.ok()) {
    finish(*kept, status);
    return reactor;
  }
  kept->may_wait = true;
  const auto work = [=, this, &method]() -> absl::Status {
    RETURN_IF_ERROR(kept->CheckCancelled());
    return Serve(method, *kept, *request, response);
  };
  const auto finish_kept = [finish, kept](const absl::Status& result) { finish(*kept, result); };
  if (method.lengthy) {
    Dispatch(streams_, 1, work, finish_kept);
  } else if (small) {
    Dispatch(small_calls_, request->Length() + kBytesOfACall, work, finish_kept);
  } else {
    Dispatch(large_calls_, 0, work, finish_kept);
  }
  return reactor;
}

absl::Status GrpcService::Serve(const Method& method, Call& call, const Bytes& request,
                                Bytes* response) const {
  const auto decode = [&](Message* message) {
    return ParseMessage(call, request, backend_.limits.message_bytes, message);
  };
  const auto encode = [&](const Message& message) -> absl::Status {
    ASSIGN_OR_RETURN(*response, SerializeMessage(message, &call));
    return absl::OkStatus();
  };
  return ServeUnary(method, call, decode, encode);
}

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* GrpcService::StartStream(
    const Method& method, grpc::CallbackServerContext* context) {
  auto* stream = new BlockingStream(method, backend_, context);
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
