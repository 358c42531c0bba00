// What a client that takes commands has been told about its connection. To carry out a `disconnect`
// and a `connect`, its program may replace the library's client, and all that it held, with a new
// one.

#ifndef DEJANET_MODEL_MONITORS_MQTT_ORDERS_H_
#define DEJANET_MODEL_MONITORS_MQTT_ORDERS_H_

#include <cstdint>
#include <utility>

#include "dejanet/core/base/state_encoder.h"

namespace dejanet::shadow {

class Orders {
 public:
  bool commanded() const { return order_ != Order::kNone; }
  // An attempt may be the first of a new client.
  bool changing() const { return commanded() && !to_stay(); }
  bool to_stay() const { return order_ == Order::kStay; }

  void ToldToDisconnect() {
    order_ = Order::kLeave;
    owes_goodbye_ = true;
  }
  void ToldToConnect() { order_ = commanded() ? Order::kReturn : Order::kStay; }
  // It may have connected once more by itself before it came to the command.
  void DisconnectWritten() {
    if (std::exchange(owes_goodbye_, false) && order_ == Order::kStay) order_ = Order::kReturn;
  }
  // Whether this may be the first CONNECT of a new client.
  [[nodiscard]] bool ConnectWritten() {
    const bool may_be_new = order_ == Order::kLeave || order_ == Order::kReturn;
    if (order_ == Order::kReturn) order_ = Order::kStay;
    return may_be_new;
  }

  void Encode(StateEncoder& out) const { out.Add(order_, owes_goodbye_); }

 private:
  friend class EncodingTest;

  // kNone -> kStay -> kLeave -> kReturn -> kStay or kLeave.
  enum class Order : uint8_t { kNone, kStay, kLeave, kReturn };

  Order order_ = Order::kNone;
  bool owes_goodbye_ = false;  // It was told to disconnect, and has written no DISCONNECT since.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_ORDERS_H_
