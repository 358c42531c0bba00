// Reads the head of one HTTP request or response, in any fragments.

#ifndef DEJANET_CORE_LAYERS_HTTP_HEAD_H_
#define DEJANET_CORE_LAYERS_HTTP_HEAD_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace dejanet {

class HttpHead {
 public:
  static constexpr size_t kLargest = 32 << 10;  // Browsers send their cookies.

  enum class Kind : uint8_t { kRequest, kResponse };
  enum class Stage : uint8_t { kIncomplete, kComplete, kMalformed, kTooLarge };

  explicit HttpHead(Kind kind);
  ~HttpHead();

  // Returns how many of `bytes` belong to the head.
  size_t Feed(std::string_view bytes);
  Stage stage() const { return stage_; }

  // These three are for a complete head. The first is for a request, and the second for a response.
  bool IsHttp11Get() const;
  int status() const;
  // All values of a field, joined by commas. Its name's case does not matter.
  std::string Field(std::string_view name) const;

 private:
  struct Parser;  // Beast's headers take seconds to compile.

  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
  size_t size_ = 0;
  Stage stage_ = Stage::kIncomplete;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_HTTP_HEAD_H_
