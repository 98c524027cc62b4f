#pragma once

#include <utility>
#include <vector>

#include "server/api/methods.h"

namespace linserve::server {

// Makes methods of handlers. Each must declare the role that it needs and the fields that name a
// model. No handler runs on a message that names one outside the caller's scope.
class MethodList {
 public:
  explicit MethodList(Backend& backend) : backend_(backend) {}

  template <typename Request, typename Response>
  Method& Add(const char* name, Role role, const ModelFields& fields,
              absl::Status (*handler)(Backend&, Call&, const Request&, Response*)) {
    const auto unary = [&backend = backend_, fields, handler](Call& call, const Message& request,
                                                              Message* response) -> absl::Status {
      ASSIGN_OR_RETURN(const bool in_scope, CheckScope(fields, request, call));
      if (!in_scope) return absl::OkStatus();
      return handler(backend, call, static_cast<const Request&>(request),
                     static_cast<Response*>(response));
    };
    return methods_.emplace_back(Method{.name = name,
                                        .role = role,
                                        .model_fields = fields,
                                        .request = &Request::default_instance(),
                                        .response = &Response::default_instance(),
                                        .unary = unary});
  }

  void Add(const char* name, Role role, const ModelFields& fields,
           absl::Status (*handler)(Backend&, Call&, Stream&)) {
    const auto stream = [&backend = backend_, fields, handler](Call& call,
                                                               Stream& messages) -> absl::Status {
      RETURN_IF_ERROR(call.CountAsLong());
      ScopedStream scoped(fields, messages, call);
      return handler(backend, call, scoped);
    };
    methods_.push_back({.name = name, .role = role, .model_fields = fields, .stream = stream});
  }

  std::vector<Method> Release() { return std::move(methods_); }

 private:
  Backend& backend_;
  std::vector<Method> methods_;
};

}  // namespace linserve::server
