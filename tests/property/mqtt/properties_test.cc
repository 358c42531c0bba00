// Properties of the codec, the outbound window and the backoff. They share a file because
// RapidCheck is slow to compile.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/core/client/backoff.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {
namespace {

int Pick(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }
bool Flip() { return Pick(0, 1) == 1; }

// A valid packet, with the bytes that it views.
struct Sample {
  Sample() {
    if (v5 && Flip()) PropertyWriter(property_bytes).AddUser(topic, "€").AddUser("", topic);
    const Properties properties(property_bytes.view());
    const auto id = static_cast<uint16_t>(Pick(1, 65535));
    const auto qos = static_cast<Qos>(Pick(0, 2));
    const bool acked = qos != Qos::kAtMostOnce;
    const Reason failure = v5 ? Reason::kNotAuthorized : Reason::kSuccess;
    (void)AppendToList(Subscription{topic, {qos, v5 && Flip(), v5 && Flip()}}, subscriptions);
    (void)AppendToList(Unsubscription{topic}, filters);
    const Packet packets[] = {
        Connect{version, Flip(), id, topic, Will{topic, payload, qos, Flip(), properties}, topic,
                payload, properties},
        Publish{topic, payload, qos, Flip(), acked && Flip(), acked ? id : uint16_t{0}, properties},
        Puback{id, failure, properties},
        Pubrec{id, {}, properties},
        Pubrel{id, {}, properties},
        Pubcomp{id, {}, properties},
        Subscribe{id, ListView<Subscription>(subscriptions.view()), properties},
        Unsubscribe{id, ListView<Unsubscription>(filters.view()), properties},
        Pingreq{},
        Disconnect{failure, properties},
        Connack{false, Reason::kNotAuthorized, properties},
        Suback{id, "\2\x80", properties},
        Unsuback{id, v5 ? "\x11" : "", properties},
        Pingresp{}};
    const int index = Pick(0, 13);
    packet = packets[index];
    sender = index < 10 ? Sender::kClient : Sender::kServer;
    RC_ASSERT(Encode(packet, version, bytes) == Error::kNone);
  }

  bool v5 = Flip();
  Version version = v5 ? Version::k5 : Version::k311;
  std::string topic = std::string(static_cast<size_t>(Pick(1, 200)), 't');
  std::string payload = *rc::gen::arbitrary<std::string>();
  Buffer property_bytes{Heap()}, subscriptions{Heap()}, filters{Heap()}, bytes{Heap()};
  Packet packet;
  Sender sender;
};

RC_GTEST_PROP(Codec, RoundTripsOnAnySplit, ()) {
  const Sample sample;
  const std::string bytes(sample.bytes.view());
  RC_ASSERT(EncodedSize(sample.packet, sample.version) == bytes.size());
  for (size_t cut = 0; cut < bytes.size(); ++cut) {
    const Decoded part = Decode(bytes.substr(0, cut), sample.version, sample.sender);
    RC_ASSERT(!part.complete && !part.fault && (part.size == bytes.size() || cut < 3));
  }
  const std::string longer = bytes + sample.payload;
  const Decoded whole = Decode(longer, sample.version, sample.sender);
  RC_ASSERT(whole.complete && whole.size == bytes.size() && whole.packet == sample.packet);
}

RC_GTEST_PROP(Codec, DamagedBytesAreRefusedOrMeanSomething, ()) {
  const Sample sample;
  for (int round = 0; round < 30; ++round) {
    std::vector<char> bytes(sample.bytes.view().begin(), sample.bytes.view().end());
    for (int hits = Pick(1, 3); hits > 0; --hits)
      bytes[static_cast<size_t>(Pick(0, Flip() ? 15 : 999)) % bytes.size()] =
          static_cast<char>(Pick(0, 255));
    const Decoded decoded = Decode({bytes.data(), bytes.size()}, sample.version, sample.sender);
    RC_ASSERT(!decoded.fault || (IsFailure(decoded.fault.reason) && *decoded.fault.cause != 0));
    if (!decoded.complete) continue;
    Buffer again(Heap());
    RC_ASSERT(Encode(decoded.packet, sample.version, again) == Error::kNone);
    RC_ASSERT(Decode(again.view(), sample.version, sample.sender).packet == decoded.packet);
  }
}

// The window, written the slow and obvious way, beside the real one.
struct WindowPair {
  struct Entry {
    std::string name;
    Qos qos;
    uint16_t id = 0;
    bool due = false;
    bool released = false;
  };

  size_t Used() const {
    return static_cast<size_t>(std::ranges::count_if(
        flight, [](const Entry& each) { return !each.due || each.released; }));
  }
  void Push() {
    const Entry entry{std::to_string(++pushed), static_cast<Qos>(Pick(1, 2))};
    const Error error = real.Push({*Message::Create(Heap(), entry.name, ""), entry.qos});
    RC_ASSERT(error == (queue.size() < 4 ? Error::kNone : Error::kQueueFull));
    if (error == Error::kNone) queue.push_back(entry);
  }
  void Resume() {
    const auto peer = static_cast<uint16_t>(Pick(1, 7));
    real.Resume({.receive_maximum = peer});
    window = std::min<size_t>(peer, 5);
    for (Entry& entry : flight) entry.due = true;
  }
  void Ack(size_t index) {
    Entry& entry = flight[index];
    if (entry.qos == Qos::kExactlyOnce && !entry.released && Flip()) {
      RC_ASSERT(!real.OnPuback(entry.id) && !real.OnPubcomp(entry.id) && real.OnPubrec(entry.id));
      entry.released = true;
      entry.due = false;
      return;
    }
    const auto done = entry.released                   ? real.OnPubcomp(entry.id)
                      : entry.qos == Qos::kAtLeastOnce ? real.OnPuback(entry.id)
                                                       : real.OnFailedPubrec(entry.id);
    RC_ASSERT(done && done->message.topic() == entry.name);
    flight.erase(flight.begin() + static_cast<int>(index));
  }
  std::optional<Packet> Expected() {
    const bool room = Used() < window;
    for (Entry& entry : flight) {
      if (!entry.due || !(room || entry.released)) continue;
      entry.due = false;
      if (entry.released) return Pubrel{entry.id};
      return Publish{entry.name, "", entry.qos, false, true, entry.id};
    }
    if (!room || queue.empty()) return std::nullopt;
    uint16_t id = 1;
    while (std::ranges::count(flight, id, &Entry::id) > 0) ++id;
    flight.push_back({queue.front().name, queue.front().qos, id});
    queue.pop_front();
    return Publish{flight.back().name, "", flight.back().qos, false, false, id};
  }
  void Pull() {
    Buffer out(Heap());
    real.WriteNext({}, out);
    const std::optional<Packet> expected = Expected();
    RC_ASSERT((expected ? Decode(out.view(), Version::k5, Sender::kClient).packet == *expected
                        : out.empty()));
  }

  OutboundWindow real{Heap(), {.max_inflight_messages = 5, .max_queued_messages = 4}};
  std::deque<Entry> queue, flight;
  size_t window = 0;
  int pushed = 0;
};

RC_GTEST_PROP(OutboundWindow, AgreesWithItsModelAndLeaksNoSlot, ()) {
  WindowPair pair;
  pair.Resume();
  for (int steps = Pick(0, 200); steps > 0; --steps) {
    const int action = Pick(0, 11);
    if (action < 3) pair.Push();
    if (action >= 3 && action < 8) pair.Pull();
    if (action == 8) pair.Resume();
    if (action == 9) pair.real = OutboundWindow(pair.real);
    if (action > 9 && !pair.flight.empty())
      pair.Ack(static_cast<size_t>(Pick(0, 99)) % pair.flight.size());
    RC_ASSERT(pair.real.inflight() == pair.Used());
  }
  while (!pair.flight.empty() || !pair.queue.empty()) {
    if (pair.flight.empty()) {
      pair.Pull();
    } else {
      pair.Ack(0);
    }
  }
  RC_ASSERT(pair.real.empty() && pair.real.inflight() == 0U);
}

RC_GTEST_PROP(Backoff, FollowsTheCurveAndNeverPassesTheCap,
              (uint32_t base, uint32_t max, bool quadratic, bool jitter, uint32_t entropy)) {
  base >>= Pick(0, 31);
  max >>= Pick(0, 31);
  Backoff backoff({base, max, quadratic, jitter});
  for (int round = 0; round < 2; ++round, backoff.Reset()) {
    for (int64_t n = 1; n < 100; ++n) {
      const std::chrono::seconds curve(std::min<int64_t>(
          std::max(base, 1U) * n * (quadratic ? n : 1), max == 0 ? UINT32_MAX : max));
      const Duration wait = backoff.Next(entropy);
      RC_ASSERT((jitter ? wait <= curve && wait >= Duration(curve) / 2 : wait == curve));
    }
  }
}

}  // namespace
}  // namespace dejanet::mqtt
