// A part of a state that copies of the state share until one of them changes it. Most steps touch
// one machine, and so need neither copy nor encode the others.

#ifndef DEJANET_MODEL_SPECS_SHARED_H_
#define DEJANET_MODEL_SPECS_SHARED_H_

#include <memory>
#include <string>
#include <utility>

#include "dejanet/model/specs/judged.h"

namespace dejanet::specs {

template <class T>
class Shared {
 public:
  explicit Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}

  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  T& Edit() {
    if (value_.use_count() > 1) value_ = std::make_shared<T>(*value_);
    encoding_.reset();
    return *value_;
  }

  void Encode(Time now, explore::Encoder& out) const {
    if (encoding_ == nullptr || encoded_at_ != now) {
      encoding_ = std::make_shared<std::string>();
      encoded_at_ = now;
      explore::Encoder own(*encoding_);
      EncodeAt(now, own, *value_);
    }
    out.Add(*encoding_);
  }

 private:
  std::shared_ptr<T> value_;
  mutable std::shared_ptr<std::string> encoding_;
  mutable Time encoded_at_;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_SHARED_H_
