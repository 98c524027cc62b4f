#include "server/codec/sha256.h"

#include <bit>
#include <new>

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

namespace linserve::server {

static_assert(std::endian::native == std::endian::little, "digests are of numbers' own bytes");

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) {
    throw std::bad_alloc();
  }
}

void Sha256::AddBytes(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

void Sha256::AddNumber(uint64_t number) {
  AddBytes({reinterpret_cast<const char*>(&number), sizeof(number)});
}

std::string Sha256::Finish() {
  std::string digest(32, '\0');
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

std::string Sha256::FinishHex() { return absl::BytesToHexString(Finish()); }

std::string Sha256::Of(std::string_view bytes) {
  Sha256 hash;
  hash.AddBytes(bytes);
  return hash.Finish();
}

}  // namespace linserve::server
