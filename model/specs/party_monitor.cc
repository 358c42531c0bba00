#include "dejanet/model/specs/party_monitor.h"

#include <chrono>

#include "dejanet/model/specs/promises.h"

namespace dejanet::specs {
namespace {

// No step is ever late here.
constexpr Duration kSlack = std::chrono::milliseconds(1);

}  // namespace

PartyMonitor::PartyMonitor(const char* name, const mqtt::ClientOptions& options,
                           Durability durability) {
  monitor_.AddClient(0, name,
                     {.conduct = Conduct::kDejanet,
                      .durability = durability,
                      .window = WindowOf(options.window),
                      .backoff = CurveOf(options.backoff),
                      .slack = kSlack});
  Observe({observed::Event::kStopped});
}

Judged PartyMonitor::Observe(const Observations& observations) {
  Judged verdicts;
  for (const Observation& observation : observations)
    std::visit([&](const auto& it) { this->Observe({0, now_, verdicts}, it); }, observation);
  return verdicts;
}

void PartyMonitor::Observe(const Moment& /*at*/, Duration duration) { now_ += duration; }

void PartyMonitor::Observe(const Moment& at, observed::Event event) {
  using enum observed::Event;
  switch (event) {
    case kStarted:
      return monitor_.Started(at);
    case kStopped:
      return monitor_.Stopped(at);
    case kStalled:
      return monitor_.Stalled(at);
    case kCrashed:
      return monitor_.Crashed(at);
    case kAttemptStarted:
      return monitor_.AttemptStarted(at);
    case kAttemptFailed:
      return monitor_.AttemptFailed(at);
    case kSettled:
      return monitor_.Settled(at);
  }
}

void PartyMonitor::Observe(const Moment& at, observed::Configured configured) {
  const mqtt::BrokerSettings& settings = settings_->at(configured.settings);
  BrokerPromise promise = PromiseOf(settings);
  promise.slack = kSlack;
  monitor_.AddBroker(0, "broker", promise);
  monitor_.LimitsUpdated(at, 0, LimitsOf(settings, mqtt::ListenersOf(settings).front()));
}

void PartyMonitor::Observe(const Moment& at, const observed::Traffic& traffic) {
  using enum observed::Traffic::Kind;
  const auto& [kind, connection, bytes] = traffic;
  switch (kind) {
    case kOpened:
      return monitor_.Opened(at, connection);
    case kRead:
      return monitor_.Read(at, connection, bytes);
    case kWrote:
      return monitor_.Wrote(at, connection, bytes);
    case kClosedByParty:
    case kClosedByPeer:
      monitor_.Closed(at, connection,
                      kind == kClosedByParty ? ClosedBy::kParty : ClosedBy::kPeerOrNetwork);
      return monitor_.OutputDiscarded(at, connection, 0);  // Here, no close loses what was written.
  }
}

void PartyMonitor::Observe(const Moment& at, const observed::Reported& reported) {
  Tell(monitor_, at, {reported.kind, reported.message.view()});
}

void PartyMonitor::Observe(const Moment& at, const observed::Dropped& dropped) {
  monitor_.MessageDropped(at, dropped.client_id, dropped.message.view(), dropped.queue_full);
}

}  // namespace dejanet::specs
