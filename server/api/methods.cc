#include "server/api/methods.h"

#include <exception>
#include <new>
#include <utility>

#include "server/api/handlers.h"

namespace linserve::server {
namespace {

template <typename Result, typename Request, typename Response>
auto OnMessages(Backend& backend, Result (*handler)(Backend&, Call&, const Request&, Response*)) {
  return [&backend, handler](Call& call, const Message& request, Message* response) {
    return handler(backend, call, static_cast<const Request&>(request),
                   static_cast<Response*>(response));
  };
}

class MethodList {
 public:
  explicit MethodList(Backend& backend) : backend_(backend) {}

  template <typename Request, typename Response>
  Method& Add(const char* name, Role role,
              absl::Status (*handler)(Backend&, Call&, const Request&, Response*)) {
    return methods_.emplace_back(Method{.name = name,
                                        .role = role,
                                        .request = &Request::default_instance(),
                                        .response = &Response::default_instance(),
                                        .unary = OnMessages(backend_, handler)});
  }

  void Add(const char* name, Role role, absl::Status (*handler)(Backend&, Call&, Stream&)) {
    methods_.push_back({name, role, std::bind_front(handler, std::ref(backend_))});
  }

  std::vector<Method> Release() { return std::move(methods_); }

 private:
  Backend& backend_;
  std::vector<Method> methods_;
};

}  // namespace

std::vector<Method> Methods(Backend& backend) {
  MethodList list(backend);
  list.Add("Predict", Role::kPredict, handlers::Predict).at_once =
      OnMessages(backend, handlers::PredictAtOnce);
  list.Add("PredictStream", Role::kPredict, handlers::PredictStream);
  list.Add("Evaluate", Role::kPredict, handlers::Evaluate);
  list.Add("EvaluateStream", Role::kPredict, handlers::EvaluateStream);
  list.Add("GetModel", Role::kPredict, handlers::GetModel);
  list.Add("ListCoefficients", Role::kPredict, handlers::ListCoefficients);
  list.Add("ListModels", Role::kPredict, handlers::ListModels);
  list.Add("ListAliases", Role::kPredict, handlers::ListAliases);
  list.Add("ListAliasMoves", Role::kPredict, handlers::ListAliasMoves);
  list.Add("Train", Role::kTrain, handlers::Train).lengthy = true;
  list.Add("TrainStream", Role::kTrain, handlers::TrainStream);
  list.Add("ExportModel", Role::kTrain, handlers::ExportModel);
  list.Add("ImportModel", Role::kAdmin, handlers::ImportModel);
  list.Add("SetAlias", Role::kAdmin, handlers::SetAlias);
  list.Add("RollbackAlias", Role::kAdmin, handlers::RollbackAlias);
  list.Add("DeleteAlias", Role::kAdmin, handlers::DeleteAlias);
  list.Add("DeleteModel", Role::kAdmin, handlers::DeleteModel);
  return list.Release();
}

absl::Status Guarded(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return ResourceExhausted(
        "the server ran out of memory; send less data, or set --max-training-memory to what the "
        "server can really get");
  } catch (const std::exception& error) {
    return absl::InternalError(fmt::format("unexpected failure: {}", error.what()));
  }
}

}  // namespace linserve::server
