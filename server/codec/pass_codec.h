#pragma once

#include <string>
#include <string_view>

#include "core/distributed/pass.h"

// The bytes that clients carry in distributed training. The decoders are safe on any bytes.
namespace linserve::server {

std::string EncodePass(const Pass& pass);
// Refuses a pass of another release.
absl::StatusOr<Pass> DecodePass(std::string_view bytes, const Limits& limits);

// `pass_digest` is the SHA-256 digest of the pass's bytes. It ties a sum to its pass.
std::string EncodeSum(const PassSum& sum, std::string_view pass_digest);
absl::StatusOr<PassSum> DecodeSum(std::string_view bytes, const Pass& pass,
                                  std::string_view pass_digest);

}  // namespace linserve::server
