#include "dejanet/scenarios/confirm/live_broker.h"

#include <arpa/inet.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "dejanet/scenarios/confirm/relay.h"
#include "dejanet/scenarios/confirm/remote.h"

namespace dejanet {
namespace {

using confirm::Relay;
using confirm::Remote;
using Kind = TraceEvent::Kind;

class LiveRelay final : public BrokerSubject, private Relay, private TraceObserver {
 public:
  LiveRelay(const BrokerAdapter::Arguments& arguments, confirm::Stage& stage, Remote& remote)
      : Relay(arguments.testbed.sim(), stage, remote),
        judge_(&arguments.testbed.judge()),
        remote_(&remote),
        slack_(arguments.promise.slack) {
    sim().set_settle_limit(std::chrono::seconds(20));
    sim().AddNode(arguments.name, [this](Node& node) {
      OnBoot(node);
      listener_ = *node.host().Listen(Transport::kStream, "", kMqttPort);
    });
    judge_->AddBroker(node(), arguments.promise);
    sim().trace().Observe(*this);
  }
  LiveRelay(const LiveRelay&) = delete;
  LiveRelay& operator=(const LiveRelay&) = delete;
  ~LiveRelay() override {
    OnCrash();
    remote_->ClearUp();
  }

  Node& node() const override { return own_node(); }
  bool started() const override { return true; }
  void Start() override {}
  std::string prefix() const override { return remote_->prefix(); }
  // There is work until all but pings have been quiet for its slack.
  uint64_t Backlog() const override { return sim().now() < busy_until_ ? 1 : 0; }

 private:
  struct Stream {
    MqttFramer framer;
    mqtt::Version version = mqtt::Version::k5;
  };

  bool serving() const override { return true; }

  void TakeTurn() override {
    for (Result<Socket> socket = node().host().Accept(listener_); socket.ok() && !over();
         socket = node().host().Accept(listener_)) {
      absl::StatusOr<Descriptor> real = remote_->Connect();
      if (!real.ok()) return stage().GiveUp(real.status());
      Join(*socket, *std::move(real), /*open=*/true);
    }
  }

  // Nobody can say when the broker acted while this machine was busy, so no deadline counts.
  void OnRest() override {
    const Time now = node().Now();
    if (now - std::exchange(last_look_, now) > slack_ / 2) {
      judge_->monitor().Stalled(judge_->At(node()), Duration::zero());
    }
  }

  void OnTrace(Time now, const TraceEvent& event) override {
    using enum mqtt::PacketType;
    if (confirm::MayCallForWork(event)) busy_until_ = After(now, slack_);
    if (event.node != node().index()) return;
    if (event.kind == Kind::kAccept) streams_[event.stream] = {};
    if (event.kind != Kind::kRead) return;
    Stream& stream = streams_[event.stream];
    stream.framer.Feed(event.bytes, mqtt::SetOf(kConnect, kPublish),
                       [&](mqtt::PacketType /*type*/, std::string_view packet) {
                         remote_->NoteSent(packet, stream.version);
                       });
  }

  MqttJudge* judge_;
  Remote* remote_;
  Duration slack_;
  Socket listener_{};
  std::map<uint32_t, Stream> streams_;
  Time busy_until_;
  Time last_look_;
};

}  // namespace

bool LiveAddress::is_loopback() const {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &six) == 1) return IN6_IS_ADDR_LOOPBACK(&six);
  return host == "localhost";
}

BrokerAdapter LiveBroker(const LiveAddress& address, BrokerPromise promise) {
  promise.slack = std::max(promise.slack, confirm::kLeastSlack);
  return {.kind = "a live broker",
          .capabilities = {.live = true},
          .promise = std::move(promise),
          .make = [address](const BrokerAdapter::Arguments& arguments) -> BrokerSubject& {
            Sim& sim = arguments.testbed.sim();
            auto& stage = sim.Make<confirm::Stage>();
            stage.Open(sim);
            return sim.Make<LiveRelay>(arguments, stage, sim.Make<Remote>(address));
          }};
}

}  // namespace dejanet
