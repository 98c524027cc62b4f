#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "server/api/methods.h"

namespace linserve::server {

template <typename Request, typename Response>
auto OnMessages(Backend& backend,
                absl::Status (*handler)(Backend&, Call&, const Request&, Response*)) {
  return [&backend, handler](Call& call, const Message& request, Message* response) {
    return handler(backend, call, static_cast<const Request&>(request),
                   static_cast<Response*>(response));
  };
}

// Makes methods of handlers.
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

}  // namespace linserve::server
