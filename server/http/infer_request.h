#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inference/inference.pb.h"
#include "server/http/exchange.h"

namespace linserve::server {

// Which outputs the caller wants as bytes after the JSON.
struct BinaryOutputs {
  bool by_default = false;
  std::vector<bool> of_named;  // one for each output that the request names

  bool Has(size_t output) const { return of_named.empty() ? by_default : of_named[output]; }
};

// The length of the JSON, if a header gives one. A header that is no number gives more than any
// body.
std::optional<size_t> DeclaredJsonBytes(const HttpRequest& request);

// Reads the body of an infer route: JSON, and perhaps tensors' bytes after it. Every input becomes
// raw contents.
absl::StatusOr<BinaryOutputs> DecodeInferRequest(const HttpRequest& request,
                                                 const std::string& body,
                                                 inference::ModelInferRequest* message);

}  // namespace linserve::server
