// Judges the order in which one event loop tells layers and handlers about their connections,
// above all as they close.

#ifndef DEJANET_MODEL_MONITORS_CLOSE_ORDER_MONITOR_H_
#define DEJANET_MODEL_MONITORS_CLOSE_ORDER_MONITOR_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/model/monitors/rule.h"

namespace dejanet {

inline constexpr Rule kCloseOnceAndLast{
    "close-once-and-last", "",
    "Each connection's handler gets CLOSE once, after the socket is shut, and nothing after it."};

class CloseOrderMonitor {
 public:
  static std::span<const Rule* const> Rules();

  // One event, on its way to one recipient.
  struct Delivery {
    enum class Kind : uint8_t { kOpen, kError, kClose, kOther };

    uint32_t connection = 0;  // A small number that no other open connection has.
    Kind kind = Kind::kOther;
    uint32_t serial = 0;  // The same for all recipients of the event.
    bool to_handler = false;
    bool closing = false;
    size_t unread = 0;
  };

  enum class Ending : uint8_t {
    kDrained,
    kDrainTimeout,   // Before it had ended its stream.
    kLingerTimeout,  // After that, as its peer did not close.
    kOther,
  };

  explicit CloseOrderMonitor(Allocator& allocator = Heap()) : connections_(allocator) {
    // Most loops have one connection, and its state is then next to this in memory.
    DEJANET_CHECK(connections_.Reserve(1));
  }

  void Delivered(const Delivery& delivery, Verdicts& verdicts);
  // A shortcut for Kind::kOther. If it returns false, call Delivered().
  bool DeliveredInOrder(uint32_t connection, uint32_t serial, bool to_handler) {
    if (connection >= connections_.size()) return false;
    Connection& state = connections_[connection];
    if (state.stage != Stage::kOpen || serial == state.handled) return false;
    if (to_handler) state.handled = serial;
    state.has_layers |= !to_handler;
    return true;
  }
  void DrainRequested(uint32_t connection, Time deadline);
  void Shut(uint32_t connection, Time now, Ending ending, size_t unread, size_t unsent,
            Verdicts& verdicts);
  // Drain deadlines are no longer known.
  void ClockDisturbed();
  void Polled(Verdicts& verdicts) const {
    if (awaiting_close_ != 0) ReportMissingClose(verdicts);
  }
  void ShutDown(Verdicts& verdicts) const;
  // The loop has had every chance to poll until `now`.
  void Settled(Time now, Verdicts& verdicts) const;

  // Between polls only.
  void Encode(StateEncoder& out) const;

 private:
  enum class Stage : uint8_t { kClosed, kOpen, kShut, kClosing };
  struct Connection {
    uint32_t handled = 0;  // The serial of the handler's latest event.
    uint32_t error = 0;    // The serial of the latest ERROR.
    uint32_t unread_when_shut = 0;
    Stage stage = Stage::kClosed;
    bool has_layers = false;  // One may hold bytes back, and so keep a drain from finishing.
    Time drain_deadline = kNever;
  };

  void ExamineClose(Connection& connection, const Delivery& delivery, Verdicts& verdicts);
  static void ReportMissingClose(Verdicts& verdicts);

  Vector<Connection> connections_;
  uint32_t awaiting_close_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_CLOSE_ORDER_MONITOR_H_
