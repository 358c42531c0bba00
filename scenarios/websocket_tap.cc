#include "dejanet/scenarios/websocket_tap.h"

#include <wslay/wslay.h>

#include <string>
#include <string_view>

#include "dejanet/core/base/check.h"
#include "dejanet/core/layers/http_head.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;
using Sink = WebSocketTap::Sink;

bool IsFromClient(const TraceEvent& event) {
  return event.initiator == (event.kind == Kind::kWrite);
}

bool BeginsUpgrade(std::string_view bytes) {
  constexpr std::string_view kStart = "GET ";
  return bytes.starts_with(kStart) || kStart.starts_with(bytes);
}

TraceEvent Like(TraceEvent event, Kind kind, std::string_view bytes = {}) {
  event.kind = kind;
  event.value = 0;
  event.bytes = bytes;
  return event;
}

// One direction of a connection, after the upgrade.
class FrameReader {
 public:
  FrameReader() {
    static constexpr wslay_frame_callbacks kCallbacks{nullptr, Supply, nullptr};
    DEJANET_CHECK(wslay_frame_context_init(&frames_, &kCallbacks, this) == 0);
  }
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;
  ~FrameReader() { wslay_frame_context_free(frames_); }

  void Feed(const TraceEvent& event, Sink& sink) {
    const bool read = event.kind == Kind::kRead;
    std::string payload;
    const auto flush = [&] {
      if (!payload.empty())
        sink.Pass(Like(event, read ? Kind::kPlainRead : Kind::kPlainWrite, payload));
      payload.clear();
    };
    unread_ = event.bytes;
    while (!ended_) {
      wslay_frame_iocb piece{};
      const ssize_t result = wslay_frame_recv(frames_, &piece);
      if (result == WSLAY_ERR_WANT_READ) break;
      ended_ = result < 0 || piece.opcode == WSLAY_CONNECTION_CLOSE;
      if (ended_ || piece.opcode == WSLAY_TEXT_FRAME) flush();
      if (result < 0) return sink.PassFault(event, "a frame is malformed");
      if (piece.opcode == WSLAY_TEXT_FRAME) sink.PassFault(event, "a frame is text (MQTT-6.0.0-1)");
      if (ended_ && read) sink.Pass(Like(event, Kind::kPlainEnd));
      if (piece.opcode > WSLAY_BINARY_FRAME) continue;
      payload.append(reinterpret_cast<const char*>(piece.data), piece.data_length);
    }
    flush();
  }

 private:
  static ssize_t Supply(uint8_t* out, size_t size, int /*flags*/, void* self) {
    std::string_view& unread = static_cast<FrameReader*>(self)->unread_;
    const size_t count = unread.copy(reinterpret_cast<char*>(out), size);
    unread.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }

  wslay_frame_context_ptr frames_ = nullptr;
  std::string_view unread_;
  bool ended_ = false;
};

}  // namespace

class WebSocketTap::End {
 public:
  // False once the connection turns out not to be readable. The sink has then had all its bytes.
  bool Feed(const TraceEvent& event, Sink& sink) {
    if (upgraded_) {
      sink.Pass(event);
      (IsFromClient(event) ? from_client_ : from_server_).Feed(event, sink);
    } else if (IsFromClient(event)) {
      request_ += event.bytes;
    } else {
      const size_t used = response_.Feed(event.bytes);
      if (response_.stage() != HttpHead::Stage::kIncomplete) Upgrade(event, used, sink);
    }
    return upgraded_ || response_.stage() == HttpHead::Stage::kIncomplete;
  }

 private:
  // The response's head ends after `used` bytes of `event`.
  void Upgrade(const TraceEvent& event, size_t used, Sink& sink) {
    constexpr int kSwitchingProtocols = 101;
    const Kind clients = event.initiator ? Kind::kWrite : Kind::kRead;
    HttpHead request(HttpHead::Kind::kRequest);
    const size_t request_size = request.Feed(request_);
    // An extension may compress the frames.
    upgraded_ = request.stage() == HttpHead::Stage::kComplete &&
                response_.stage() == HttpHead::Stage::kComplete &&
                response_.status() == kSwitchingProtocols &&
                response_.Field("Sec-WebSocket-Extensions").empty();
    if (!upgraded_) {
      sink.Pass(Like(event, clients, request_));
      return sink.Pass(event);
    }
    sink.Pass(Like(event, Kind::kTapped));
    sink.Pass(event);
    constexpr std::string_view kField = "Sec-WebSocket-Protocol";
    if (request.Field(kField) == "mqtt" && response_.Field(kField) != "mqtt") {
      sink.PassFault(event, "the server did not choose the subprotocol mqtt (MQTT-6.0.0-4)");
    }
    from_client_.Feed(Like(event, clients, std::string_view(request_).substr(request_size)), sink);
    from_server_.Feed(Like(event, event.kind, event.bytes.substr(used)), sink);
  }

  std::string request_;  // All that the client sent ahead of the response.
  HttpHead response_{HttpHead::Kind::kResponse};
  FrameReader from_client_;
  FrameReader from_server_;
  bool upgraded_ = false;
};

WebSocketTap::WebSocketTap() = default;
WebSocketTap::~WebSocketTap() = default;

void WebSocketTap::OnOpening(const TraceEvent& event, bool judged) {
  const size_t end = EndOf(event);
  if (end >= claimed_.size()) claimed_.resize(end + 1);
  claimed_[end] = judged;
  ends_.erase(end);
}

void WebSocketTap::Unwrap(const TraceEvent& event, Sink& sink) {
  const size_t index = EndOf(event);
  const bool raw = event.kind == Kind::kRead || event.kind == Kind::kWrite;
  auto end = ends_.find(index);
  if (end == ends_.end()) {
    const bool opens = raw && IsFromClient(event) && !event.bytes.empty();
    if (!opens || !BeginsUpgrade(event.bytes)) {
      claimed_[index] = !opens;
      return sink.Pass(event);
    }
    end = ends_.emplace(index, std::make_unique<End>()).first;
  }
  if (!raw || end->second->Feed(event, sink)) return;
  claimed_[index] = false;
  ends_.erase(end);
}

}  // namespace dejanet
