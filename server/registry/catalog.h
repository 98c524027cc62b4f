#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/registry/store.h"

namespace linserve::server {

struct VersionId {
  std::string name;
  int64_t number = 0;

  auto operator<=>(const VersionId&) const = default;
};

// A training request that may be retried. The digest covers all that decides the model.
struct RequestKey {
  std::string id;  // empty for none
  std::string digest;
  // If set, the id counts only among this model's requests, and so can tell nothing of another's.
  std::string only_of_model;

  std::string StoredId() const { return only_of_model.empty() ? id : only_of_model + '\x1F' + id; }
};

struct CatalogEntry {
  VersionId id;
  std::string listing;
};

// The stored versions, within a transaction.
class Catalog {
 public:
  // pg_dump spells a value in hexadecimal, and fails where that passes 1 GiB.
  static constexpr size_t kLargestValue = 500'000'000;

  // A larger file than `largest_value` is stored in pieces.
  explicit Catalog(Transaction& transaction, size_t largest_value = kLargestValue)
      : transaction_(transaction), largest_value_(largest_value) {}

  // Stores a version under the name's next number, and returns that.
  absl::StatusOr<int64_t> Add(const std::string& name, std::string_view listing,
                              std::string_view file, const RequestKey& request);
  // Stores a version under a number that it already has.
  absl::Status Put(const VersionId& id, std::string_view listing, std::string_view file);
  absl::Status Remove(const VersionId& id);

  absl::StatusOr<bool> Has(const VersionId& id);
  // In ascending order.
  absl::StatusOr<std::vector<int64_t>> Numbers(const std::string& name);
  absl::StatusOr<std::string> File(const VersionId& id);
  // Neither of these fetches the file.
  absl::StatusOr<size_t> FileBytes(const VersionId& id);
  absl::StatusOr<std::string> FileDigest(const VersionId& id);
  // Up to `count` versions that follow `after`, of one model or, without a name, of all.
  absl::StatusOr<std::vector<CatalogEntry>> List(const std::string& name, const VersionId& after,
                                                 int64_t count);
  // The version that the same request made before, if any. Refuses an id that meant something else.
  absl::StatusOr<std::optional<VersionId>> MadeBy(const RequestKey& request);

  // NOT_FOUND for the model if it has no versions, and else for what it lacks: "version 3".
  absl::Status NotFound(const std::string& name, std::string_view lacking);

 private:
  // The one value that `sql` selects for a version.
  absl::StatusOr<Field> Select(const char* sql, const VersionId& id);

  Transaction& transaction_;
  size_t largest_value_;
};

}  // namespace linserve::server
