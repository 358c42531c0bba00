// Values named by small indexes that are used again once freed. Unlike pointers, the indexes
// still hold in a copy. Adding a value invalidates references to the others.

#ifndef DEJANET_CORE_BROKER_SLOTS_H_
#define DEJANET_CORE_BROKER_SLOTS_H_

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "dejanet/core/base/prefetch.h"

namespace dejanet::mqtt {

template <class Id, class Value>
class Slots {
 public:
  Value& operator[](Id id) { return *values_[static_cast<size_t>(id)]; }
  const Value& operator[](Id id) const { return *values_[static_cast<size_t>(id)]; }
  void Prefetch(Id id) const { PrefetchObject(values_[static_cast<size_t>(id)]); }
  size_t size() const { return values_.size() - free_.size(); }
  bool Contains(Id id) const {
    return static_cast<size_t>(id) < values_.size() && values_[static_cast<size_t>(id)];
  }

  Id Add(Value value) {
    if (free_.empty()) {
      values_.emplace_back(std::move(value));
      return static_cast<Id>(values_.size() - 1);
    }
    const Id id = free_.back();
    free_.pop_back();
    values_[static_cast<size_t>(id)].emplace(std::move(value));
    return id;
  }

  // For rebuilding a table with its old indexes. Call FindFreeSlots() before Add() or size().
  void Put(Id id, Value value) {
    values_.resize(std::max(values_.size(), static_cast<size_t>(id) + 1));
    values_[static_cast<size_t>(id)].emplace(std::move(value));
  }
  void FindFreeSlots() {
    free_.clear();
    for (size_t i = values_.size(); i-- > 0;) {
      if (!values_[i]) free_.push_back(static_cast<Id>(i));
    }
  }

  void Remove(Id id) {
    values_[static_cast<size_t>(id)].reset();
    free_.push_back(id);
  }

  std::vector<Id> Ids() const {
    std::vector<Id> ids;
    for (size_t i = 0; i < values_.size(); ++i) {
      if (values_[i]) ids.push_back(static_cast<Id>(i));
    }
    return ids;
  }

 private:
  std::vector<std::optional<Value>> values_;
  std::vector<Id> free_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_SLOTS_H_
