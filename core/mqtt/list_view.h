// A run of encoded items, decoded as it is walked: `for (const Item& item : list)`.

#ifndef DEJANET_CORE_MQTT_LIST_VIEW_H_
#define DEJANET_CORE_MQTT_LIST_VIEW_H_

#include <string_view>

namespace dejanet::mqtt {

// `Item::Take(bytes)` decodes one item and removes it from the front of `bytes`.
template <class Item>
class ListView {
 public:
  struct End {};

  class Iterator {
   public:
    explicit Iterator(std::string_view bytes) : rest_(bytes) { ++*this; }

    const Item& operator*() const { return item_; }
    Iterator& operator++() {
      done_ = rest_.empty();
      if (!done_) item_ = Item::Take(rest_);
      return *this;
    }
    bool operator==(End /*end*/) const { return done_; }

   private:
    std::string_view rest_;
    Item item_;
    bool done_ = false;
  };

  constexpr ListView() = default;
  constexpr explicit ListView(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }
  bool empty() const { return bytes_.empty(); }
  Iterator begin() const { return Iterator(bytes_); }
  End end() const { return {}; }

  bool operator==(const ListView&) const = default;

 private:
  std::string_view bytes_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_LIST_VIEW_H_
