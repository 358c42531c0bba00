// What TLS and WebSocket have in common: a handshake, and then one stream carried inside another.
//
// A client's CONNECT is held back until the handshake is done, while ACCEPT passes at once. All
// that arrives is unwrapped at once, so the end of the socket's stream never strands any of it.

#ifndef DEJANET_CORE_LAYERS_WRAPPING_LAYER_H_
#define DEJANET_CORE_LAYERS_WRAPPING_LAYER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/loop/connection.h"

namespace dejanet {

// Made with new. It frees itself when it leaves its connection.
class WrappingLayer : public Layer {
 public:
  enum class Side : uint8_t { kClient, kServer };

  virtual ~WrappingLayer() = default;

  Flow OnEvent(const Event& event) override;
  void OnRemoved() final { delete this; }
  bool OnDrained() final;
  std::string_view received() const final { return inner_.view(); }
  void Consume(size_t count) final;
  bool Send(std::string_view bytes) final;

 protected:
  WrappingLayer(Allocator& allocator, Side side)
      : inner_(allocator), early_(allocator), side_(side) {}

  // A client's first move.
  virtual void StartHandshake() = 0;
  // Takes all that it can from below.
  virtual void Unwrap() = 0;
  // Sends all of `bytes`, which are not empty, or none.
  virtual bool Wrap(std::string_view bytes) = 0;
  virtual void SayGoodbye() = 0;

  // The handshake is done, which `announcement` tells those above.
  void Establish(const Event& announcement);
  // Adds to the inner stream. Those above hear of it when Unwrap() returns, or at Announce().
  [[nodiscard]] bool Receive(std::string_view bytes);
  void Announce();
  void EndOfInnerStream();
  // Dispatches ERROR, and closes once the peer has what was queued, such as the reason.
  void Abort(Error error, std::string_view detail);
  // Returns a large buffer's memory once it is empty.
  static void Trim(Buffer& buffer);

  bool is_client() const { return side_ == Side::kClient; }
  bool established() const { return established_; }
  bool receiving() const { return !ended_ && !connection().closing(); }
  bool sending() const { return established_ && !said_last_word_; }

 private:
  void OnRead(size_t count);
  void DrainUnlessPaused();

  Buffer inner_;
  Buffer early_;  // Sent during the handshake.
  size_t unannounced_ = 0;
  Side side_;
  bool established_ = false;
  bool ended_ = false;
  bool said_last_word_ = false;
  bool at_cap_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_WRAPPING_LAYER_H_
