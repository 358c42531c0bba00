#include "dejanet/scenarios/websocket_dissector.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/core/base/quote.h"

namespace dejanet {
namespace {

struct Frame {
  size_t size;
  int opcode;
  std::string payload;
};

// RFC 6455, section 5.2. Nothing until all of it is there.
std::optional<Frame> FrameAt(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const bool masked = (bytes[1] & 0x80) != 0;
  uint64_t length = bytes[1] & 0x7F;
  const size_t mask = length == 127 ? 10 : length == 126 ? 4 : 2;
  const size_t start = mask + (masked ? 4 : 0);
  if (bytes.size() < start) return std::nullopt;
  if (mask > 2) length = 0;
  for (const char byte : bytes.substr(2, mask - 2))
    length = length << 8 | static_cast<uint8_t>(byte);
  if (bytes.size() - start < length) return std::nullopt;
  Frame frame{start + length, bytes[0] & 0x0F, std::string(bytes.substr(start, length))};
  for (size_t i = 0; masked && i < length; ++i) frame.payload[i] ^= bytes[mask + i % 4];
  return frame;
}

class WebSocketDissector final : public Dissector {
 public:
  explicit WebSocketDissector(std::unique_ptr<Dissector> inner) : inner_(std::move(inner)) {}

  std::optional<Dissection> Next(std::string_view bytes, bool from_client) override {
    Direction& direction = from_client ? up_ : down_;
    if (direction.stage == Stage::kHead && bytes.front() != (from_client ? 'G' : 'H')) {
      direction.stage = Stage::kBare;
    }
    if (direction.stage == Stage::kBare) return inner_->Next(bytes, from_client);
    if (direction.stage == Stage::kHead) {
      const size_t end = bytes.find("\r\n\r\n");
      if (end == std::string_view::npos) return std::nullopt;
      direction.stage = Stage::kFrames;
      return Dissection{end + 4, QuoteBytes(bytes.substr(0, bytes.find('\r')))};
    }
    const std::optional<Frame> frame = FrameAt(bytes);
    if (!frame) return std::nullopt;
    Dissection dissection = Describe(*frame, direction.partial, from_client);
    dissection.size = frame->size;
    return dissection;
  }

 private:
  enum class Stage : uint8_t { kHead, kFrames, kBare };
  struct Direction {
    Stage stage = Stage::kHead;
    std::string partial;  // The start of a packet.
  };

  Dissection Describe(const Frame& frame, std::string& partial, bool from_client) {
    constexpr int kClose = 8;
    if (frame.opcode >= kClose) {
      return {.text = frame.opcode == kClose ? "a close frame" : "a control frame"};
    }
    partial += frame.payload;
    std::optional<Dissection> all;
    std::string_view rest = partial;
    while (!rest.empty()) {
      const std::optional<Dissection> packet = inner_->Next(rest, from_client);
      if (!packet) break;
      rest.remove_prefix(packet->size);
      if (all) {
        all->text += "; " + packet->text;
      } else {
        all = packet;
      }
    }
    partial.erase(0, partial.size() - rest.size());
    return all.value_or(Dissection{.text = "a frame with part of a packet"});
  }

  std::unique_ptr<Dissector> inner_;
  Direction up_;
  Direction down_;
};

}  // namespace

std::unique_ptr<Dissector> InsideWebSocket(std::unique_ptr<Dissector> inner) {
  return std::make_unique<WebSocketDissector>(std::move(inner));
}

}  // namespace dejanet
