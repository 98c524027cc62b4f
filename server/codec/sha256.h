#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace linserve::server {

// A SHA-256 digest of everything added.
class Sha256 {
 public:
  Sha256();

  void AddBytes(std::string_view bytes);
  void AddNumber(uint64_t number);
  // Adds the length first, so that two arrays never read as one.
  template <typename Array>
  void AddArray(const Array& array) {
    AddNumber(array.size());
    AddBytes({reinterpret_cast<const char*>(array.data()), array.size() * sizeof(*array.data())});
  }

  // The 32 bytes of the digest. Call one of these, once.
  std::string Finish();
  std::string FinishHex();

  static std::string Of(std::string_view bytes);

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace linserve::server
