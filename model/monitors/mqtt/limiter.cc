#include "dejanet/model/monitors/mqtt/limiter.h"

#include <algorithm>
#include <utility>

#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

constexpr size_t kMostUnproven = 64;  // QoS 0 messages.
constexpr uint8_t kFirstFailure = 0x80;
constexpr uint8_t kQuotaExceeded = 0x97;

uint64_t KeyOf(uint32_t socket) { return Combine(1, socket); }

bool RequestAll(const auto& demands, Time now) {
  bool covered = true;
  for (const auto& demand : demands) covered &= demand.meter->Request(demand.amount, now);
  return covered;
}

void AdmitAll(const auto& demands, const Report& report) {
  for (const auto& demand : demands) {
    if (demand.meter->Admit(demand.amount, report.now)) continue;
    const RatePromise& rate = demand.meter->rate();
    report.Broken(kLimitExceeded, "admitted more than its limit on ", demand.name,
                  " allows: ", rate.tokens, " every ", rate.period, " and a burst of ", rate.burst);
  }
}

void WithdrawAll(const auto& demands, Time now) {
  for (const auto& demand : demands) demand.meter->Withdraw(demand.amount, now);
}

}  // namespace

bool LimiterCheck::limits_delivery(uint32_t listener) const {
  return listener < listeners_.size() && listeners_[listener].limits.limits_delivery;
}

uint32_t LimiterCheck::max_connections(uint32_t listener) const {
  return listener < listeners_.size() ? listeners_[listener].limits.max_connections : 0;
}

bool LimiterCheck::IsPaused(uint32_t socket) const {
  const Publisher* publisher = publishers_.Find(KeyOf(socket));
  return publisher != nullptr && publisher->paused;
}

void LimiterCheck::Update(Time now, uint32_t listener, const LimitsPromise& limits) {
  listeners_.resize(std::max<size_t>(listeners_.size(), listener + size_t{1}));
  zones_.resize(std::max<size_t>(zones_.size(), limits.zone + size_t{1}));
  const bool moved = listeners_[listener].limits.zone != limits.zone;
  for (const uint64_t key : arrivals_.SortedKeys()) {
    if (!moved || arrivals_[key].listener != listener) continue;
    WithdrawAll(DemandsOf(arrivals_[key]), now);
    arrivals_.Erase(key);
  }
  for (const uint64_t key : publishers_.SortedKeys()) {
    Publisher& publisher = publishers_[key];
    if (publisher.listener != listener) continue;
    for (; moved && !publisher.requests.empty(); publisher.requests.PopFront()) {
      WithdrawAll(DemandsOf(publisher, publisher.requests.front()), now);
    }
    publisher.messages.Update(limits.connection_messages, now);
    publisher.bytes.Update(limits.connection_bytes, now);
  }
  listeners_[listener].limits = limits;
  has_limited_delivery_ |= limits.limits_delivery;
  listeners_[listener].connections.Update(limits.listener_max_conn, now);
  Zone& zone = zones_[limits.zone];
  zone.connections.Update(limits.zone_max_conn, now);
  zone.messages.Update(limits.zone_messages, now);
  zone.bytes.Update(limits.zone_bytes, now);
  for (const RatePromise& rate :
       {limits.zone_max_conn, limits.zone_messages, limits.zone_bytes, limits.listener_max_conn,
        limits.connection_messages, limits.connection_bytes}) {
    active_ |= rate.tokens != 0;
  }
}

void LimiterCheck::ClockStepped(Time now) {
  for (Zone& zone : zones_) {
    for (Meter* meter : {&zone.connections, &zone.messages, &zone.bytes}) meter->ClockStepped(now);
  }
  for (Listener& listener : listeners_) listener.connections.ClockStepped(now);
  for (const uint64_t key : publishers_.SortedKeys()) {
    publishers_[key].messages.ClockStepped(now);
    publishers_[key].bytes.ClockStepped(now);
  }
}

void LimiterCheck::Accepted(Time now, uint32_t socket, uint32_t listener, bool crowded) {
  if (listener >= listeners_.size()) return;
  Arrival arrival{listener, now};
  arrival.covered = RequestAll(DemandsOf(arrival), now) && !crowded;
  arrivals_[KeyOf(socket)] = arrival;
  const LimitsPromise& limits = listeners_[listener].limits;
  if (limits.connection_messages.tokens != 0 || limits.connection_bytes.tokens != 0) {
    AddPublisher(now, socket, listener);
  }
}

void LimiterCheck::Served(const Report& report, uint32_t socket) {
  const Arrival* arrival = arrivals_.Find(KeyOf(socket));
  if (arrival == nullptr) return;
  AdmitAll(DemandsOf(*arrival), report);
  arrivals_.Erase(KeyOf(socket));
}

void LimiterCheck::Closed(const Report& report, uint32_t socket, bool by_choice) {
  const uint64_t key = KeyOf(socket);
  if (const Arrival* arrival = arrivals_.Find(key)) {
    if (by_choice && arrival->covered && arrival->time == report.now) {
      report.Broken(kLimitTooStrict, "turned a connection away although max_conn had a token");
    }
    WithdrawAll(DemandsOf(*arrival), report.now);
    arrivals_.Erase(key);
  }
  if (Publisher* publisher = publishers_.Find(key)) {
    publisher->requests.ForEach(
        [&](const Request& request) { WithdrawAll(DemandsOf(*publisher, request), report.now); });
    EndPause(report.now, *publisher);
    publishers_.Erase(key);
  }
}

void LimiterCheck::PublishRead(Time now, uint32_t socket, uint32_t listener,
                               const Publish& publish) {
  if (listener >= listeners_.size()) return;
  Publisher& publisher = PublisherOn(now, socket, listener);
  Request request{.messages = 1, .bytes = publish.size, .id = publish.id, .time = now};
  const auto demands = DemandsOf(publisher, request);
  const bool covered = RequestAll(demands, now);
  const Zone& zone = zones_[listeners_[listener].limits.zone];
  const bool shares = zone.messages.limited() || zone.bytes.limited();
  // A paused packet is charged at a later, unknown time.
  request.covered = covered && !publish.held && !publisher.paused && !(shares && paused_ > 0);
  if (publish.held || (!publish.refusable && !request.covered)) {
    paused_ += !std::exchange(publisher.paused, true);
    publisher.largest_paused = std::max(publisher.largest_paused, publish.size);
  }
  if (publish.repeat) {
    WithdrawAll(demands, now);
    request.messages = request.bytes = 0;
  }
  publisher.requests.Push(request);
  if (publisher.requests.size() > kMostUnproven && publisher.requests.front().id == 0) {
    WithdrawAll(DemandsOf(publisher, publisher.requests.front()), now);
    publisher.requests.PopFront();
  }
}

void LimiterCheck::PublishAnswered(const Report& report, uint32_t socket, uint16_t id,
                                   uint8_t reason) {
  Publisher* publisher = publishers_.Find(KeyOf(socket));
  if (publisher == nullptr) return;
  const uint32_t index = publisher->requests.IndexOf([id](const Request& r) { return r.id == id; });
  if (index == kNone) return;
  const Request request = publisher->requests[index];
  publisher->requests.Erase(index);
  // QoS 0 is never refused, so an answer shows that what came before it has been admitted.
  publisher->requests.EraseIf(index, [&](const Request& earlier) {
    if (earlier.id == 0) AdmitAll(DemandsOf(*publisher, earlier), report);
    return earlier.id == 0;
  });
  if (reason < kFirstFailure) {
    AdmitAll(DemandsOf(*publisher, request), report);
  } else if (reason == kQuotaExceeded) {
    for (const Demand& demand : DemandsOf(*publisher, request)) {
      demand.meter->Refuse(demand.amount, request.time, report.now);
    }
  } else {
    WithdrawAll(DemandsOf(*publisher, request), report.now);
  }
  if (reason == kQuotaExceeded && request.covered) {
    report.Broken(kLimitTooStrict, "refused PUBLISH ", id,
                  " with reason 0x97 although every limit had the tokens for it");
  }
  if (publisher->requests.empty()) EndPause(report.now, *publisher);
}

void LimiterCheck::Encode(StateEncoder& out) const {
  out.Add(active_, has_limited_delivery_, zones_.size(), listeners_.size(), arrivals_.size(),
          publishers_.size());
  for (const Zone& zone : zones_) out.Add(zone.connections, zone.messages, zone.bytes);
  for (const Listener& listener : listeners_) {
    out.Add(listener.connections, listener.limits.zone, listener.limits.max_connections,
            listener.limits.limits_delivery);
    for (const RatePromise& rate :
         {listener.limits.connection_messages, listener.limits.connection_bytes}) {
      out.Add(rate.tokens, rate.period, rate.burst, rate.burst_period);
    }
  }
  for (const uint64_t key : arrivals_.SortedKeys()) {
    const Arrival& arrival = *arrivals_.Find(key);
    out.Add(key, arrival.listener, arrival.covered && arrival.time == out.now());
  }
  for (const uint64_t key : publishers_.SortedKeys()) {
    const Publisher& publisher = *publishers_.Find(key);
    out.Add(key, publisher.listener, publisher.paused, publisher.largest_paused, publisher.messages,
            publisher.bytes, publisher.requests);
  }
}

std::array<LimiterCheck::Demand, 2> LimiterCheck::DemandsOf(const Arrival& arrival) {
  Listener& listener = listeners_[arrival.listener];
  return {{{&zones_[listener.limits.zone].connections, 1, "the zone's connections"},
           {&listener.connections, 1, "the listener's connections"}}};
}

std::array<LimiterCheck::Demand, 4> LimiterCheck::DemandsOf(Publisher& publisher,
                                                            const Request& request) {
  Zone& zone = zones_[listeners_[publisher.listener].limits.zone];
  return {{{&zone.messages, request.messages, "the zone's messages"},
           {&zone.bytes, request.bytes, "the zone's bytes"},
           {&publisher.messages, request.messages, "a connection's messages"},
           {&publisher.bytes, request.bytes, "a connection's bytes"}}};
}

LimiterCheck::Publisher& LimiterCheck::AddPublisher(Time now, uint32_t socket, uint32_t listener) {
  Publisher& publisher = publishers_[KeyOf(socket)];
  publisher.listener = listener;
  publisher.messages.Update(listeners_[listener].limits.connection_messages, now);
  publisher.bytes.Update(listeners_[listener].limits.connection_bytes, now);
  return publisher;
}

LimiterCheck::Publisher& LimiterCheck::PublisherOn(Time now, uint32_t socket, uint32_t listener) {
  if (Publisher* known = publishers_.Find(KeyOf(socket))) return *known;
  // Any limits of its own came after it was accepted.
  Publisher& publisher = AddPublisher(now, socket, listener);
  publisher.messages.AssumeIdle();
  publisher.bytes.AssumeIdle();
  return publisher;
}

void LimiterCheck::EndPause(Time now, Publisher& publisher) {
  if (!publisher.paused) return;
  publisher.paused = false;
  --paused_;
  const Request largest{.bytes = std::exchange(publisher.largest_paused, 0)};
  for (const Demand& demand : DemandsOf(publisher, largest)) {
    demand.meter->DoubtReserves(now);
    demand.meter->MayOverdraw(demand.amount);
  }
}

}  // namespace dejanet::shadow
