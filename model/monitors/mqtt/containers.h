// The containers of the MQTT monitors: copyable, and free of allocation in a steady state.

#ifndef DEJANET_MODEL_MONITORS_MQTT_CONTAINERS_H_
#define DEJANET_MODEL_MONITORS_MQTT_CONTAINERS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/core/base/prefetch.h"
#include "dejanet/core/base/state_encoder.h"

namespace dejanet::shadow {

inline constexpr uint32_t kNone = UINT32_MAX;

// First in, first out, with random access. Most never hold two items, and those need no heap.
template <class T>
class Queue {
 public:
  Queue() = default;
  Queue(const Queue& other) {
    other.ForEach([this](const T& item) { Push(item); });
  }
  Queue(Queue&& other) noexcept { swap(other); }
  Queue& operator=(Queue other) noexcept {
    swap(other);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return ring_ ? ring_[(head_ + index) & mask_] : only_; }
  const T& operator[](size_t index) const { return ring_ ? ring_[(head_ + index) & mask_] : only_; }
  T& front() { return (*this)[0]; }
  const T& front() const { return (*this)[0]; }

  void Push(T item) { std::construct_at(MakeRoom(), std::move(item)); }
  // Filling an item where it lies is faster than copying one whose fields were just set.
  T& PushBlank() { return *std::construct_at(MakeRoom()); }

  void PopFront() {
    DEJANET_CHECK(size_ > 0);
    ++head_;
    --size_;
  }
  // Keeps the order of the rest. Costs the distance from the nearer end.
  void Erase(size_t index) {
    if (index > size_ / 2) {
      for (size_t i = index + 1; i < size_; ++i) (*this)[i - 1] = std::move((*this)[i]);
      --size_;
    } else {
      for (size_t i = index; i > 0; --i) (*this)[i] = std::move((*this)[i - 1]);
      PopFront();
    }
  }
  void Clear() { *this = Queue(); }

  // The index of the first item that satisfies `wanted`, or kNone.
  template <class Predicate>
  uint32_t IndexOf(Predicate wanted) const {
    for (uint32_t i = 0; i < size(); ++i) {
      if (wanted((*this)[i])) return i;
    }
    return kNone;
  }

  template <class Predicate>
  bool Any(Predicate wanted) const {
    return IndexOf(wanted) != kNone;
  }

  template <class Visitor>
  void ForEach(Visitor visit) {
    for (size_t i = 0; i < size(); ++i) visit((*this)[i]);
  }

  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (size_t i = 0; i < size(); ++i) visit((*this)[i]);
  }

  // Considers the first `count` items only, last to first. `unwanted` may change those it keeps.
  template <class Predicate>
  void EraseIf(size_t count, Predicate unwanted) {
    size_t first_kept = count;
    for (size_t i = count; i-- > 0;) {
      if (!unwanted((*this)[i])) (*this)[--first_kept] = (*this)[i];
    }
    for (; first_kept > 0; --first_kept) PopFront();
  }

  // All of a short ring, since the items that come next go anywhere in it.
  void Prefetch() const {
    constexpr uint32_t kShort = 16;
    if (ring_ && mask_ < kShort) PrefetchBytes(&ring_[0], (mask_ + 1) * sizeof(T));
  }

  void Encode(StateEncoder& out) const {
    out.Add(size());
    ForEach([&](const T& item) { out.Add(item); });
  }

 private:
  void swap(Queue& other) noexcept {
    std::swap(ring_, other.ring_);
    std::swap(head_, other.head_);
    std::swap(size_, other.size_);
    std::swap(mask_, other.mask_);
    std::swap(only_, other.only_);
  }

  // The place of a new last item, for the caller to construct.
  T* MakeRoom() {
    if (size_ > mask_) Grow();
    T* place = &(*this)[size_++];
    std::destroy_at(place);
    return place;
  }

  [[gnu::noinline]] void Grow() {
    auto ring = std::make_unique<T[]>(size_t{size_} * 2);
    for (size_t i = 0; i < size_; ++i) ring[i] = std::move((*this)[i]);
    ring_ = std::move(ring);
    head_ = 0;
    mask_ = size_ * 2 - 1;
  }

  std::unique_ptr<T[]> ring_;  // Its size is a power of two.
  uint32_t head_ = 0;
  uint32_t size_ = 0;
  uint32_t mask_ = 0;
  T only_{};  // Until there is a ring.
};

// A T that takes no room until it is first changed, for what few connections ever need.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& other) : item_(other.item_ ? std::make_unique<T>(*other.item_) : nullptr) {}
  Lazy(Lazy&&) noexcept = default;
  Lazy& operator=(Lazy other) noexcept {
    item_.swap(other.item_);
    return *this;
  }

  const T& operator*() const { return item_ ? *item_ : Blank(); }
  const T* operator->() const { return &**this; }
  bool allocated() const { return item_ != nullptr; }
  T& Mutable() {
    if (!item_) item_ = std::make_unique<T>();
    return *item_;
  }

 private:
  static const T& Blank() {
    static const T& blank = *new T();
    return blank;
  }

  std::unique_ptr<T> item_;
};

// Items named by index. A freed index is handed out again.
template <class T>
class Pool {
 public:
  uint32_t Add(T item) {
    if (free_.empty()) {
      items_.push_back(std::move(item));
      return static_cast<uint32_t>(items_.size() - 1);
    }
    const uint32_t index = free_.back();
    free_.pop_back();
    items_[index] = std::move(item);
    return index;
  }

  // The item is as it was when it was freed.
  uint32_t Reuse() {
    if (free_.empty()) return Add(T());
    const uint32_t index = free_.back();
    free_.pop_back();
    if (!free_.empty()) PrefetchObject(items_[free_.back()]);
    return index;
  }

  void Free(uint32_t index) {
    if constexpr (!std::is_trivially_destructible_v<T>) items_[index] = T();
    free_.push_back(index);
  }

  T& operator[](uint32_t index) { return items_[index]; }
  const T& operator[](uint32_t index) const { return items_[index]; }

  // Includes the freed places.
  const std::vector<T>& places() const { return items_; }

 private:
  std::vector<T> items_;
  std::vector<uint32_t> free_;
};

// An open-addressed map whose keys are fingerprints: well mixed, and never zero.
template <class T>
class KeyTable {
 public:
  size_t size() const { return size_; }

  const T* Find(uint64_t key) const {
    if (size_ == 0) return nullptr;
    const Slot& slot = slots_[Probe(key)];
    return slot.key == key ? &slot.value : nullptr;
  }
  T* Find(uint64_t key) { return const_cast<T*>(std::as_const(*this).Find(key)); }

  T& operator[](uint64_t key) {
    if (size_ * 2 >= mask_) Grow();
    Slot& slot = slots_[Probe(key)];
    if (slot.key == 0) ++size_;
    slot.key = key;
    return slot.value;
  }

  // The key must be present.
  void Erase(uint64_t key) {
    size_t hole = Probe(key);
    DEJANET_CHECK(slots_[hole].key == key);
    for (size_t i = (hole + 1) & mask_; slots_[i].key != 0; i = (i + 1) & mask_) {
      if (((i - Home(slots_[i].key)) & mask_) < ((i - hole) & mask_)) continue;
      slots_[hole] = std::move(slots_[i]);
      hole = i;
    }
    slots_[hole] = Slot();
    --size_;
  }

  std::vector<uint64_t> SortedKeys() const {
    std::vector<uint64_t> keys;
    keys.reserve(size_);
    for (const Slot& slot : slots_) {
      if (slot.key != 0) keys.push_back(slot.key);
    }
    std::sort(keys.begin(), keys.end());
    return keys;
  }

  // Calls `visit(key, value)` in the order of the keys. It may erase the key that it is given.
  template <class Visitor>
  void ForEach(Visitor visit) const {
    for (const uint64_t key : SortedKeys()) visit(key, *Find(key));
  }

 private:
  struct Slot {
    uint64_t key = 0;
    T value{};
  };

  size_t Home(uint64_t key) const { return (key >> 32) & mask_; }

  size_t Probe(uint64_t key) const {
    size_t i = Home(key);
    while (slots_[i].key != key && slots_[i].key != 0) i = (i + 1) & mask_;
    return i;
  }

  [[gnu::noinline]] void Grow() {
    std::vector<Slot> old(std::max<size_t>(4, slots_.size() * 2));
    old.swap(slots_);
    mask_ = static_cast<uint32_t>(slots_.size() - 1);
    for (Slot& slot : old) {
      if (slot.key != 0) slots_[Probe(slot.key)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  uint32_t mask_ = 0;
  uint32_t size_ = 0;
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_CONTAINERS_H_
