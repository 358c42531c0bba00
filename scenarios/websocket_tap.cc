#include "dejanet/scenarios/websocket_tap.h"

#include <wslay/wslay.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/layers/http_head.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;
using Sink = WebSocketTap::Sink;

constexpr size_t kLongestControlPayload = 125;

bool IsFromClient(const TraceEvent& event) {
  return event.initiator == (event.kind == Kind::kWrite || event.kind == Kind::kPlainWrite);
}

bool IsRaw(const TraceEvent& event) {
  return event.kind == Kind::kRead || event.kind == Kind::kWrite;
}

// For frames inside TLS, which are not what went over the socket.
class PlainOnly final : public Sink {
 public:
  explicit PlainOnly(Sink& sink) : sink_(&sink) {}

  void Pass(const TraceEvent& event) override {
    if (!IsRaw(event)) sink_->Pass(event);
  }
  void PassFault(const TraceEvent& event, const char* cause) override {
    sink_->PassFault(event, cause);
  }
  void GiveUp(const TraceEvent& event) override { sink_->GiveUp(event); }

 private:
  Sink* sink_;
};

bool BeginsUpgrade(std::string_view bytes) {
  constexpr std::string_view kStart = "GET ";
  return bytes.starts_with(kStart) || kStart.starts_with(bytes);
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
    unread_ = event.bytes;
    while (!ended_) {
      wslay_frame_iocb piece{};
      const ssize_t result = wslay_frame_recv(frames_, &piece);
      if (result == WSLAY_ERR_WANT_READ) break;
      ended_ = result < 0;
      if (const char* fault = ended_ ? "a frame is malformed" : FaultOf(piece, event)) {
        Flush(event, sink);
        sink.PassFault(event, fault);
      }
      if (!ended_) Take(piece, event, sink);
    }
    Flush(event, sink);
  }

 private:
  // Null if the frame is sound, or has been looked at.
  const char* FaultOf(const wslay_frame_iocb& piece, const TraceEvent& event) const {
    if (left_of_frame_ > 0) return nullptr;
    if (piece.opcode == WSLAY_TEXT_FRAME) return "a frame is text (MQTT-6.0.0-1)";
    if (piece.rsv != 0) return "a frame has a reserved bit set";
    if ((piece.mask != 0) != IsFromClient(event)) return "only a client masks frames, and always";
    if (piece.opcode <= WSLAY_BINARY_FRAME) {
      const bool continues = piece.opcode == WSLAY_CONTINUATION_FRAME;
      return continues == in_message_ ? nullptr : "a fragment is out of place";
    }
    const bool known = piece.opcode >= WSLAY_CONNECTION_CLOSE && piece.opcode <= WSLAY_PONG;
    const bool whole = piece.fin != 0 && piece.payload_length <= kLongestControlPayload;
    return known && whole ? nullptr : "a frame is neither data nor a sound control frame";
  }

  void Take(const wslay_frame_iocb& piece, const TraceEvent& event, Sink& sink) {
    if (left_of_frame_ == 0) left_of_frame_ = piece.payload_length;
    left_of_frame_ -= piece.data_length;
    const std::string_view bytes(reinterpret_cast<const char*>(piece.data), piece.data_length);
    if (piece.opcode <= WSLAY_BINARY_FRAME) {
      in_message_ = piece.fin == 0;
      payload_ += bytes;
    }
    if (piece.opcode != WSLAY_CONNECTION_CLOSE || left_of_frame_ > 0) return;
    ended_ = true;
    Flush(event, sink);
    if (event.kind == Kind::kRead) sink.Pass(Like(event, Kind::kPlainEnd));
  }

  void Flush(const TraceEvent& event, Sink& sink) {
    if (payload_.empty()) return;
    const Kind kind = event.kind == Kind::kRead ? Kind::kPlainRead : Kind::kPlainWrite;
    sink.Pass(Like(event, kind, std::exchange(payload_, {})));
  }

  static ssize_t Supply(uint8_t* out, size_t size, int /*flags*/, void* self) {
    std::string_view& unread = static_cast<FrameReader*>(self)->unread_;
    const size_t count = unread.copy(reinterpret_cast<char*>(out), size);
    unread.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }

  wslay_frame_context_ptr frames_ = nullptr;
  std::string_view unread_;
  std::string payload_;  // Not yet passed on.
  uint64_t left_of_frame_ = 0;
  bool in_message_ = false;
  bool ended_ = false;
};

}  // namespace

class WebSocketTap::End {
 public:
  explicit End(bool inside_tls) : inside_tls_(inside_tls) {}

  // False once the connection turns out not to be readable. The sink has then had all its bytes.
  bool Feed(const TraceEvent& event, Sink& sink) {
    if (!inside_tls_) return !IsRaw(event) || FeedBytes(event, sink);
    if (IsRaw(event) || event.kind == Kind::kPlainEnd) {
      sink.Pass(event);
      return true;
    }
    PlainOnly plain(sink);
    const Kind kind = event.kind == Kind::kPlainRead ? Kind::kRead : Kind::kWrite;
    if (!refused_ && !FeedBytes(Like(event, kind, event.bytes), plain)) {
      refused_ = true;
      sink.GiveUp(event);
    }
    return true;
  }

 private:
  bool FeedBytes(const TraceEvent& event, Sink& sink) {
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
    if (!absl::StrContains(request.Field(kField), "mqtt") && event.initiator) {
      sink.PassFault(Like(event, clients),
                     "the client did not offer the subprotocol mqtt (MQTT-6.0.0-3)");
    }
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
  bool inside_tls_;
  bool upgraded_ = false;
  bool refused_ = false;
};

WebSocketTap::WebSocketTap() = default;
WebSocketTap::~WebSocketTap() = default;

void WebSocketTap::OnOpening(const TraceEvent& event, bool judged) {
  const size_t end = EndOf(event);
  if (end >= claimed_.size()) {
    claimed_.resize(end + 1);
    in_tls_.resize(end + 1);
  }
  in_tls_[end] = false;
  claimed_[end] = judged;
  ends_.erase(end);
}

void WebSocketTap::Unwrap(const TraceEvent& event, Sink& sink) {
  const size_t index = EndOf(event);
  auto end = ends_.find(index);
  if (end == ends_.end()) {
    constexpr char kTlsHandshake = 22;
    // Until the client has sent bytes that are not TLS, there is no telling.
    if (!IsFromClient(event) || event.bytes.empty()) return sink.Pass(event);
    if (IsRaw(event) && event.bytes.front() == kTlsHandshake) in_tls_[index] = true;
    if (IsRaw(event) && in_tls_[index]) return sink.Pass(event);
    if (!BeginsUpgrade(event.bytes)) {
      claimed_[index] = false;
      return sink.Pass(event);
    }
    end = ends_.emplace(index, std::make_unique<End>(!IsRaw(event))).first;
  }
  if (end->second->Feed(event, sink)) return;
  claimed_[index] = false;
  ends_.erase(end);
}

}  // namespace dejanet
