#pragma once

#include <grpcpp/client_context.h>

#include <memory>
#include <string>

#include "client/cli/connection_options.h"
#include "files/flags/advice.h"
#include "linserve/v1/service.grpc.pb.h"

namespace linserve::cli {

// The channel to the server. It connects at the first call.
class Connection {
 public:
  explicit Connection(ConnectionOptions options);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::ModelService::Stub& models() { return *models_; }

  // Throws a Failure that says what went wrong, unless the status is OK. Where `model` was not
  // found, it suggests the nearest name.
  void Check(const grpc::Status& status, const std::string& model = "",
             const RowLocator& locate = nullptr);

  v1::ModelInfo GetModel(const std::string& model, const std::string& routing_key = "");
  // Every version of the named model, or of all models.
  v1::ListModelsResponse ListModels(const std::string& name);

  // Every page of a list about the model `request.name()`, joined.
  template <typename Request, typename Page>
  Page AllPages(grpc::Status (v1::ModelService::Stub::*list)(grpc::ClientContext*, const Request&,
                                                             Page*),
                Request request);

 private:
  friend class Call;

  std::string SuggestModel(const std::string& model);

  ConnectionOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::ModelService::Stub> models_;
};

// The context of one call. Ctrl-C cancels the call, and so does leaving its scope early, so the
// server never takes a broken-off upload for a whole one.
class Call {
 public:
  explicit Call(const Connection& connection);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  grpc::ClientContext* context() { return &context_; }

 private:
  grpc::ClientContext context_;
};

template <typename Request, typename Page>
Page Connection::AllPages(grpc::Status (v1::ModelService::Stub::*list)(grpc::ClientContext*,
                                                                       const Request&, Page*),
                          Request request) {
  Page all;
  do {
    Page page;
    Check((models().*list)(Call(*this).context(), request, &page), request.name());
    request.set_page_token(page.next_page_token());
    all.MergeFrom(page);
  } while (!request.page_token().empty());
  all.clear_next_page_token();
  return all;
}

// Makes SIGINT and SIGTERM cancel all calls before they end the program. Call it before any other
// thread starts.
void CancelCallsOnInterrupt();

// "NAME@3", which keeps later calls on the version that an earlier one found.
std::string PinnedName(const v1::ModelInfo& model);

}  // namespace linserve::cli
