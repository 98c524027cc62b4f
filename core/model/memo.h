#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace linserve {

// Values that follow from their owner, each computed at its first use, so that later calls take no
// time in proportion to the owner's size. The owner must not change afterwards. A copy starts
// empty. Safe to share between threads. A server reserves room for each kind of value when it loads
// the owner.
class Memo {
 public:
  Memo() = default;
  Memo(const Memo& /*other*/) noexcept {}
  Memo& operator=(const Memo& other) noexcept {
    if (this != &other) values_.clear();
    return *this;
  }

  // The one T, which is constructed from the owner and must keep no reference to it.
  template <typename T, typename Owner>
  const T& Get(const Owner& owner) const {
    if (const T* value = Find<T>()) return *value;
    const std::lock_guard one_at_a_time(computing_);
    if (const T* value = Find<T>()) return *value;
    const auto value = std::make_shared<const T>(owner);
    const std::lock_guard lock(mutex_);
    values_[typeid(T)] = value;
    return *value;
  }

  // Null until Get has computed it. Never waits for that.
  template <typename T>
  const T* Find() const {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(typeid(T));
    return found == values_.end() ? nullptr : static_cast<const T*>(found->second.get());
  }

 private:
  mutable std::mutex computing_;
  mutable std::mutex mutex_;
  mutable std::map<std::type_index, std::shared_ptr<const void>> values_;
};

}  // namespace linserve
