#include "core/features/vocabulary.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace linserve {

struct Vocabulary::Index {
  std::vector<std::string> entries;
  bool literal = false;
  size_t longest = 0;
  absl::flat_hash_map<std::string_view, int32_t, std::hash<std::string_view>> positions;
  // Made when a cell first has no exact match.
  mutable std::once_flag indexed;
  mutable std::unique_ptr<const LevelIndex> levels;
};

Vocabulary::Vocabulary(std::vector<std::string> entries, bool literal) {
  auto index = std::make_shared<Index>();
  index->entries = std::move(entries);
  index->literal = literal;
  index->positions.reserve(index->entries.size());
  for (size_t i = 0; i < index->entries.size(); ++i) {
    index->positions.try_emplace(index->entries[i], static_cast<int32_t>(i));
    index->longest = std::max(index->longest, index->entries[i].size());
  }
  index_ = std::move(index);
}

const std::vector<std::string>& Vocabulary::entries() const { return index_->entries; }

bool Vocabulary::literal() const { return index_->literal; }

size_t Vocabulary::longest() const { return index_->longest; }

int32_t Vocabulary::Find(std::string_view entry) const {
  const auto found = index_->positions.find(entry);
  return found == index_->positions.end() ? -1 : found->second;
}

int32_t Vocabulary::FindLevel(std::string_view cell) const {
  if (const int32_t exact = Find(cell); exact >= 0) return exact;
  if (literal()) return cell.empty() ? kMissingLevel : kUnseenLevel;
  std::call_once(index_->indexed,
                 [this] { index_->levels = std::make_unique<LevelIndex>(entries()); });
  return index_->levels->Find(cell);
}

}  // namespace linserve
