#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/broker/retained.h"
#include "dejanet/core/broker/subscriptions.h"
#include "dejanet/core/mqtt/topic.h"
#include "tests/unit/broker/rig.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::milliseconds;

int Below(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }

std::string AnyPath(bool wildcards) {
  const char* const levels[] = {"a", "", "$a", "\xC3\xA9", "+"};
  std::string path = levels[Below(wildcards ? 5 : 4)];
  for (int more = Below(3); more > 0; --more) (path += "/") += levels[Below(wildcards ? 5 : 4)];
  if (wildcards && Below(3) == 0) return Below(4) == 0 ? "#" : path + "/#";
  return path.empty() ? "a" : path;
}

RC_GTEST_PROP(Subscriptions, MatchAsEachFilterWouldAlone, ()) {
  Subscriptions tree;
  std::map<std::pair<SessionId, std::string>, Qos> naive;
  for (int step = 0; step < 40; ++step) {
    const auto session = static_cast<SessionId>(Below(3));
    const std::string filter = AnyPath(/*wildcards=*/true);
    if (const int action = Below(12); action < 8) {
      const auto qos = static_cast<Qos>(Below(3));
      RC_ASSERT(tree.Add(filter, {session, qos}) ==
                naive.insert_or_assign({session, filter}, qos).second);
    } else if (action < 11) {
      RC_ASSERT(tree.Remove(session, filter) == (naive.erase({session, filter}) == 1));
    } else {
      tree.RemoveAll(session);
      std::erase_if(naive, [&](const auto& entry) { return entry.first.first == session; });
    }
    const std::string topic = AnyPath(/*wildcards=*/false);
    std::map<SessionId, Qos> expected;
    for (const auto& [key, qos] : naive) {
      if (Matches(key.second, topic)) expected[key.first] = std::max(expected[key.first], qos);
    }
    Subscriptions::Matches matches;
    tree.Match(topic, session, matches);
    RC_ASSERT(matches.sessions.size() == expected.size());
    for (const auto& match : matches.sessions) RC_ASSERT(expected.at(match.session) == match.qos);
  }
  for (uint32_t session = 0; session < 3; ++session) tree.RemoveAll(SessionId{session});
  RC_ASSERT(tree.node_count() == 1U);
}

RC_GTEST_PROP(TopicTree, FindsEachOfManySiblingsAsTheyComeAndGo, ()) {
  TopicTree<std::string> tree;
  std::map<std::string, bool> present;
  for (int step = 0; step < 200; ++step) {
    const std::string path = std::to_string(Below(2)) + "/" + std::to_string(Below(40));
    const NodeId node = tree.FindOrAdd(path);
    RC_ASSERT(tree[node] == (present[path] ? path : ""));
    present[path] = Below(3) != 0;
    tree[node] = present[path] ? path : "";
    tree.Prune(node);
    RC_ASSERT(tree.Find(path).has_value() == present[path]);
  }
}

RC_GTEST_PROP(RetainedStore, MatchesAsEachTopicWouldAlone, ()) {
  RetainedStore store;
  std::map<std::string, bool> naive;
  for (int step = 0; step < 30; ++step) {
    const std::string topic = AnyPath(/*wildcards=*/false);
    naive[topic] = Below(4) != 0;
    store.Put({{.message = *Message::Create(Heap(), topic, naive[topic] ? "x" : "")}});
    const std::string filter = AnyPath(/*wildcards=*/true);
    Lines expected;
    for (const auto& [name, kept] : naive) {
      if (kept && Matches(filter, name)) expected.push_back(name);
    }
    Lines found;
    for (const RetainedMessage* match : store.Match(filter, {})) {
      found.emplace_back(match->outgoing.message.topic());
    }
    std::ranges::sort(found);
    RC_ASSERT(found == expected);
  }
}

BrokerSettings AnySettings() {
  const auto limiter = [] { return LimiterOptions{.rate = {static_cast<uint64_t>(Below(3))}}; };
  return {
      .max_inflight_messages = Below(3),
      .max_queued_messages = Below(3),
      .connect_timeout = 2,
      .listeners = {{.messages = limiter(), .subscribes = limiter(), .delivery_bytes = limiter()}},
      .zones = {{.messages = limiter()}}};
}

std::function<void(Rig&)> AnyAction() {
  const int peer = Below(3);
  const auto small = static_cast<uint16_t>(Below(3));
  const auto id = static_cast<uint16_t>(1 + Below(2));
  const auto qos = static_cast<Qos>(Below(3));
  const bool flag = Below(2) == 1;
  switch (Below(12)) {
    case 0:
    case 1:
      return [=](Rig& rig) {
        const NumberProperties delay = With(PropertyId::kWillDelayInterval, small);
        rig.Join(peer, {.version = flag ? Version::k5 : Version::k311,
                        .clean_start = qos == kQos0,
                        .keepalive = static_cast<uint16_t>(2 * small),
                        .client_id = std::string(1, static_cast<char>('a' + (peer + id) % 3)),
                        .will = Will{"t", "bye", qos, id == 1, delay.properties()},
                        .properties = With(PropertyId::kSessionExpiryInterval, id).properties()});
      };
    case 2:
    case 3:
      return [=](Rig& rig) { rig.Subscribe(peer, flag ? "t" : "#", {qos}); };
    case 4:
    case 5:
    case 6:
      return [=](Rig& rig) {
        const NumberProperties expiry = With(PropertyId::kMessageExpiryInterval, small);
        rig.Say(peer, Publish{"t", "m", qos, flag, false, id, expiry.properties()});
      };
    case 7:
      return [=, kind = Below(4)](Rig& rig) {
        const Packet acks[] = {Puback{id}, Pubrec{id}, Pubrel{id}, Pubcomp{id}};
        rig.Say(peer, acks[kind]);
      };
    case 8:
      return [=](Rig& rig) {
        if (flag) {
          rig.Lose(peer);
        } else {
          rig.Accept(peer);
        }
      };
    case 9:
      return [=](Rig& rig) {
        if (flag) {
          rig.Relieve(peer);
        } else {
          rig.clients[peer].congested = true;
        }
      };
    case 10:
      return [settings = AnySettings()](Rig& rig) { rig.Update(settings); };
    default:
      return [=](Rig& rig) { rig.Wait(milliseconds(700) * (1 + small)); };
  }
}

RC_GTEST_PROP(BrokerMachine, ACopyOnAClockThatStepsBackBehavesAndEncodesTheSame, ()) {
  Rig rig(AnySettings());
  for (int step = 0; step < 20; ++step) AnyAction()(rig);
  Rig twin = rig;
  for (int step = 0; step < 60; ++step) {
    const std::function<void(Rig&)> action = AnyAction();
    const std::string untouched = twin.Encoding();
    action(rig);
    RC_ASSERT(twin.Encoding() == untouched);
    action(twin);
    rig.Wait({});
    twin.Wait({});
    twin.machine.OnTime(twin.now, twin);
    twin.now -= milliseconds(Below(5000));
    twin.machine.OnTime(twin.now, twin);
    RC_ASSERT(twin.Encoding() == rig.Encoding());
    for (int peer = 0; peer < 3; ++peer) RC_ASSERT(twin.Heard(peer) == rig.Heard(peer));
  }
}

std::string Contents(const Rig& rig) {
  Buffer bytes(Heap());
  StateEncoder out(bytes, rig.now);
  for (const char* client_id : {"a", "b", "c"}) {
    const Session* session = rig.machine.FindSession(client_id);
    if (session == nullptr) continue;
    out.Add(session->client_id, session->ends, session->inbound);
    if (session->will) out.Add(*session->will);
    session->outbox.window().ForEach([&](const Outgoing& outgoing) {
      if (outgoing.qos != kQos0) out.Add(outgoing);
    });
  }
  out.Add(rig.machine.stats().subscriptions, rig.machine.stats().retained);
  return std::string(bytes.view());
}

RC_GTEST_PROP(BrokerMachine, TheJournalRestoresWhatMemoryHeldHoweverItWasCompacted, ()) {
  BrokerSettings settings = AnySettings();
  settings.persistence = true;
  Rig rig(settings);
  for (int step = 0; step < 150; ++step) {
    AnyAction()(rig);
    if (Below(3) == 0) rig.Commit();
    if (Below(30) == 0) rig.Compact();
    if (Below(50) == 0) RC_ASSERT(rig.Reboot(settings, milliseconds(Below(2000))) == Error::kNone);
  }
  for (int peer = 0; peer < 3; ++peer) rig.Lose(peer);
  rig.Wait({});
  rig.Commit();
  Rig reloaded = rig;
  RC_ASSERT(reloaded.Reboot(settings) == Error::kNone);
  reloaded.Wait({});
  RC_ASSERT(Contents(reloaded) == Contents(rig));
}

RC_GTEST_PROP(BrokerMachine, NoPauseLastsForEver, ()) {
  Rig rig(AnySettings());
  for (int step = 0; step < 80; ++step) AnyAction()(rig);
  for (int peer = 0; peer < 3; ++peer) rig.Relieve(peer);
  rig.Wait(std::chrono::hours(1));
  for (const auto& [peer, client] : rig.clients) RC_ASSERT(!client.open || client.unread.empty());
  RC_ASSERT(rig.machine.deadline() == kNever);
}

}  // namespace
}  // namespace dejanet::mqtt
