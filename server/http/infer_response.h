#pragma once

#include "inference/inference.pb.h"
#include "server/http/exchange.h"
#include "server/http/infer_request.h"

namespace linserve::server {

// The reply of an infer route, from a response with raw contents.
HttpReply EncodeInferResponse(const inference::ModelInferResponse& response,
                              const BinaryOutputs& binary);

}  // namespace linserve::server
