// Owns objects of any type, and destroys them newest first.

#ifndef DEJANET_SIM_BELONGINGS_H_
#define DEJANET_SIM_BELONGINGS_H_

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/check.h"

namespace dejanet {

class Belongings {
 public:
  // The allocator must align as malloc() does.
  explicit Belongings(Allocator& allocator = Heap()) : allocator_(&allocator) {}
  Belongings(const Belongings&) = delete;
  Belongings& operator=(const Belongings&) = delete;
  ~Belongings() { Clear(); }

  template <class T, class... Args>
  T& Make(Args&&... args) {
    if constexpr (alignof(T) > alignof(std::max_align_t)) {
      return *Make<std::unique_ptr<T>>(std::make_unique<T>(std::forward<Args>(args)...));
    } else {
      auto* label = static_cast<Label*>(allocator_->Allocate(sizeof(Label) + sizeof(T)));
      DEJANET_CHECK(label != nullptr);
      T* object = ::new (static_cast<void*>(label + 1)) T(std::forward<Args>(args)...);
      newest_ = new (label) Label{newest_, Destroy<T>};
      return *object;
    }
  }

  void Clear() {
    while (newest_ != nullptr) {
      // Out of the list first, since its destructor may make or clear others.
      Label* label = std::exchange(newest_, newest_->older);
      label->destroy(label, *allocator_);
    }
  }

 private:
  // Its object follows it.
  struct alignas(std::max_align_t) Label {
    Label* older;
    void (*destroy)(Label*, Allocator&);
  };

  template <class T>
  static void Destroy(Label* label, Allocator& allocator) {
    std::destroy_at(static_cast<T*>(static_cast<void*>(label + 1)));
    allocator.Free(label, sizeof(Label) + sizeof(T));
  }

  Allocator* allocator_;
  Label* newest_ = nullptr;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_BELONGINGS_H_
