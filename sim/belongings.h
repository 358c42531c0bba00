// Owns objects of any type, and destroys them newest first.

#ifndef DEJANET_SIM_BELONGINGS_H_
#define DEJANET_SIM_BELONGINGS_H_

#include <memory>
#include <utility>
#include <vector>

namespace dejanet {

class Belongings {
 public:
  Belongings() = default;
  Belongings(const Belongings&) = delete;
  Belongings& operator=(const Belongings&) = delete;
  ~Belongings() { Clear(); }

  template <class T, class... Args>
  T& Make(Args&&... args) {
    auto* object = new T(std::forward<Args>(args)...);
    objects_.emplace_back(object, [](void* owned) { delete static_cast<T*>(owned); });
    return *object;
  }

  void Clear() {
    while (!objects_.empty()) {
      // Out of the list first, since its destructor may make or clear others.
      const Owned newest = std::move(objects_.back());
      objects_.pop_back();
    }
  }

 private:
  using Owned = std::unique_ptr<void, void (*)(void*)>;

  std::vector<Owned> objects_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_BELONGINGS_H_
