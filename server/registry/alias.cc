#include "server/registry/alias.h"

#include <cmath>
#include <cstring>
#include <random>

#include "server/codec/sha256.h"

namespace linserve::server {
namespace {

uint64_t RoutingBits(std::string_view model, std::string_view key) {
  if (key.empty()) {
    thread_local std::mt19937_64 random(std::random_device{}());
    return random();
  }
  // With the model's name in the digest, the same callers do not meet every model's candidates.
  const std::string digest = Sha256::Of(std::string(model).append("@").append(key));
  uint64_t bits = 0;
  std::memcpy(&bits, digest.data(), sizeof(bits));
  return bits;
}

}  // namespace

std::vector<int64_t> AliasTarget::Versions() const {
  std::vector<int64_t> numbers = {version, candidate, shadow};
  std::erase(numbers, 0);
  return numbers;
}

int64_t AliasTarget::Route(std::string_view model, std::string_view key) const {
  if (candidate == 0) return version;
  const double uniform = std::ldexp(static_cast<double>(RoutingBits(model, key) >> 11), -53);
  return uniform < share ? candidate : version;
}

}  // namespace linserve::server
