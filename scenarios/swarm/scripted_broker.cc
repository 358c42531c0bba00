#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/scenarios/swarm/packets.h"
#include "dejanet/scenarios/swarm/scripted_peer.h"

namespace dejanet::swarm {
namespace {

using enum mqtt::PropertyId;
using Rebuff = Greeting::Rebuff;

class ScriptedBroker final : public ScriptedPeer {
 public:
  ScriptedBroker(Loop& loop, const Greeting& greeting, const Habits& habits, Witness& witness,
                 bool follows_filters)
      : ScriptedPeer(loop, mqtt::Sender::kServer, habits, witness),
        greeting_(greeting),
        follows_filters_(follows_filters) {}
  ~ScriptedBroker() override {
    if (Connection* listener = loop().Find(listener_)) listener->Abandon();
  }

  bool Listen() {
    const Result<Connection*> listener = loop().Listen("127.0.0.1", kFirstPort, *this);
    if (listener.ok()) listener_ = (*listener)->id();
    return listener.ok();
  }

  void Take(const Action& action) override {
    const auto* greeting = std::get_if<Greeting>(&action);
    if (greeting == nullptr) return ScriptedPeer::Take(action);
    greeting_ = *greeting;
    HangUp();
  }

  void Cooperate() override {
    greeting_.rebuff = Rebuff::kNone;
    greeting_.claims_session = false;
    ScriptedPeer::Cooperate();
  }

 private:
  struct Filter {
    std::string text;
    Qos qos;
  };

  void Route(Message& message) const override {
    if (filters_.empty()) return;
    auto filter = std::ranges::find_if(
        filters_, [&](const Filter& each) { return mqtt::Matches(each.text, message.topic); });
    if (filter == filters_.end()) {
      filter = filters_.begin() + static_cast<ptrdiff_t>(message.stamp.size() % filters_.size());
      message.topic = absl::StrReplaceAll(filter->text, {{"+", "a"}, {"#", "a"}});
    }
    message.qos = std::min(message.qos, filter->qos);
  }

  void SetFilter(std::string_view text, std::optional<Qos> qos) {
    if (const auto shared = mqtt::SplitSharedFilter(text)) text = shared->filter;
    std::erase_if(filters_, [&](const Filter& old) { return old.text == text; });
    if (qos && follows_filters_) filters_.push_back({std::string(text), *qos});
  }

  void OnConnectionEvent(Connection& connection, const Event& event) override {
    if (!Is<event::Accept>(event)) return;
    HangUp();
    Adopt(connection);
    challenged_.clear();
    rebuff_ = greeting_.rebuff;
    if (rebuff_ != Rebuff::kNone && --greeting_.rebuffs == 0) greeting_.rebuff = Rebuff::kNone;
    if (rebuff_ == Rebuff::kCloseAtOnce) HangUp();
  }

  void OnPacket(const mqtt::Packet& packet) override {
    if (const auto* connect = std::get_if<mqtt::Connect>(&packet)) {
      OnConnect(*connect);
    } else if (TypeOf(packet) == PacketType::kAuth && !challenged_.empty()) {
      const std::string bytes = std::exchange(challenged_, {});
      Accept(std::get<mqtt::Connect>(mqtt::Decode(bytes, version(), mqtt::Sender::kClient).packet));
    } else if (const auto* subscribe = std::get_if<mqtt::Subscribe>(&packet)) {
      std::string reasons;
      for (const mqtt::Subscription& each : subscribe->subscriptions) {
        const auto granted = static_cast<Reason>(std::min(each.options.qos, greeting_.maximum_qos));
        reasons += static_cast<char>(habits().rejects ? Reason::kUnspecifiedError : granted);
        if (!habits().rejects) SetFilter(each.filter, static_cast<Qos>(granted));
      }
      Send(BytesOf(mqtt::Suback{subscribe->packet_id, reasons}, version()));
    } else if (const auto* unsubscribe = std::get_if<mqtt::Unsubscribe>(&packet)) {
      std::string reasons;
      for (const auto& each : unsubscribe->filters) {
        reasons += '\0';
        SetFilter(each.filter, std::nullopt);
      }
      Send(BytesOf(mqtt::Unsuback{unsubscribe->packet_id, reasons}, version()));
    } else if (TypeOf(packet) == PacketType::kPingreq && !habits().silent) {
      Send(BytesOf(mqtt::Pingresp{}, version()));
    }
  }

  void OnConnect(const mqtt::Connect& connect) {
    set_version(connect.version);
    if (rebuff_ == Rebuff::kSilence) return;
    if (rebuff_ == Rebuff::kRefuse) {
      Greet(BytesOf(mqtt::Connack{.reason = greeting_.refusal}, version()));
      return Leave();
    }
    if (rebuff_ != Rebuff::kNone) return HangUp();
    const auto method = connect.properties.Text(kAuthenticationMethod);
    if (!method) return Accept(connect);
    // Whatever the method, there is one challenge, and any answer will do.
    challenged_ = BytesOf(connect, version());
    PropertyList list;
    list.Add(kAuthenticationMethod, *method).Add(kAuthenticationData, "challenge");
    Send(BytesOf(mqtt::Auth{Reason::kContinueAuthentication, list.properties()}, version()));
  }

  void Accept(const mqtt::Connect& connect) {
    const bool present =
        !std::exchange(greeting_.forgets_session, false) && has_session_ && !connect.clean_start;
    const bool claimed = connect.clean_start && std::exchange(greeting_.claims_session, false);
    if (!present) filters_.clear();
    PropertyList list;
    if (const auto method = connect.properties.Text(kAuthenticationMethod)) {
      list.Add(kAuthenticationMethod, *method);
    }
    list.AddLimits(greeting_.limits);
    if (greeting_.maximum_qos != Qos::kExactlyOnce) {
      list.Add(kMaximumQos, static_cast<uint32_t>(greeting_.maximum_qos));
    }
    if (!greeting_.retain_available) list.Add(kRetainAvailable, 0);
    if (greeting_.keepalive) list.Add(kServerKeepAlive, *greeting_.keepalive);
    if (connect.client_id.empty()) list.Add(kAssignedClientIdentifier, "assigned");
    if (!Greet(BytesOf(mqtt::Connack{present || claimed, Reason::kSuccess, list.properties()},
                       version()))) {
      has_session_ = false;  // Who knows what the client made of that.
      return;
    }
    has_session_ = version() == Version::k5
                       ? connect.properties.Number(kSessionExpiryInterval).value_or(0) > 0
                       : !connect.clean_start;
    Establish(present, greeting_.limits, connect.properties);
  }

  Greeting greeting_;
  bool follows_filters_;
  std::vector<Filter> filters_;
  std::string challenged_;         // The CONNECT that waits for an AUTH.
  Rebuff rebuff_ = Rebuff::kNone;  // For the present connection.
  ConnectionId listener_{};
  bool has_session_ = false;
};

}  // namespace

std::unique_ptr<Peer> MakeScriptedBroker(Loop& loop, const Greeting& greeting, const Habits& habits,
                                         Witness& witness, bool follows_filters) {
  auto broker = std::make_unique<ScriptedBroker>(loop, greeting, habits, witness, follows_filters);
  return broker->Listen() ? std::move(broker) : nullptr;
}

}  // namespace dejanet::swarm
