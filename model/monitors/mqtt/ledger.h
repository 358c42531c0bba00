// A party takes messages in (from its application or a socket) and passes
// them on (to a socket or its application). A Ledger lists what it may yet pass on to one
// destination, and which of those it must.
//
// The rule throughout: a party *may* from the moment it reads, for it might act at once, and it
// *must* only from the moment it writes an acknowledgement, for it might never have got that far.

#ifndef DEJANET_MODEL_MONITORS_MQTT_LEDGER_H_
#define DEJANET_MODEL_MONITORS_MQTT_LEDGER_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/model/monitors/mqtt/containers.h"
#include "dejanet/model/monitors/mqtt/report.h"

namespace dejanet::shadow {

// Beyond this, a count of messages that cannot be accounted for stands for any number.
inline constexpr uint32_t kManyMessages = 256;

// What a party may add to a PUBLISH as it passes it on, subscription identifiers aside.
inline constexpr uint32_t kForwardingOverhead = 16;

// The start of a topic or payload, kept only so that a finding can name the message.
class Excerpt {
 public:
  Excerpt() = default;
  explicit Excerpt(std::string_view text) { Set(text); }

  void Set(std::string_view text) {
    size_ = static_cast<uint8_t>(std::min(text.size(), sizeof(start_) + 1));
    if (text.size() < sizeof(start_)) {
      text.copy(start_, text.size());
    } else {
      std::memcpy(start_, text.data(), sizeof(start_));  // A fixed size needs no call.
    }
  }

  std::string Quoted() const;
  // Whether a topic that starts like this may match.
  bool MayMatch(std::string_view filter) const;

 private:
  char start_[23];
  uint8_t size_ = 0;  // One more than fits, if the text was cut.
};

// Why a broker owes a message. Each has its own rule for a loss.
enum class Origin : uint8_t { kPublish, kWill, kTakeoverWill, kDelayedWill, kRetained };

// One arrival of a message at one party, shared by all the ledgers that list it.
struct Message {
  uint64_t key = 0;         // Of its topic and payload.
  uint64_t stream = 0;      // Of its publisher, topic and QoS. Zero if its order is not judged.
  Time expires = kNever;    // At the earliest.
  Time overdue = kNever;    // It has surely expired by then. kNever if that cannot be told.
  uint32_t properties = 0;  // A fingerprint of those that a broker must pass on.
  uint32_t retained_topic = kNone;  // Until the broker has stored it, or will not.
  uint32_t scope = 0;               // Only messages of one scope are compared with each other.
  uint32_t references = 1;
  uint32_t size = 0;  // Of a packet that carries it, at most. Subscription identifiers are extra.
  uint32_t source = kNone;  // At QoS 0: the broker's socket, while `accepted` rests on its health.
  mqtt::Qos qos{};
  bool accepted = false;   // The party took responsibility for it.
  bool awaited = false;    // Its exchange is under way: it may yet be routed and accepted.
  bool ambiguous = false;  // There is an identical one, and either may be taken for the other.
  bool forwarded = false;  // A broker has sent a copy that a subscription had surely earned.
  bool unmatched = false;  // It has told the publisher that no subscription matches.
  Excerpt topic;
  Excerpt payload;

  bool live_at(Time horizon) const { return expires == kNever || expires > horizon; }
  Phrase Describe() const;
  void Encode(StateEncoder& out) const;
};

class MessageTable {
 public:
  // The caller holds the first reference.
  uint32_t Add(const Message& message) {
    const uint32_t index = Add(message.key, message.scope);
    const bool ambiguous = messages_[index].ambiguous;
    messages_[index] = message;
    messages_[index].ambiguous = ambiguous;
    return index;
  }
  // For the caller to fill in.
  uint32_t Add(uint64_t key, uint32_t scope);
  void Retain(uint32_t index) { ++messages_[index].references; }
  void Release(uint32_t index) {
    DEJANET_CHECK(messages_[index].references > 0);
    if (--messages_[index].references == 0) Free(index);
  }

  Message& operator[](uint32_t index) { return messages_[index]; }
  const Message& operator[](uint32_t index) const { return messages_[index]; }
  const std::vector<Message>& places() const { return messages_.places(); }

  void PrefetchScope(uint32_t scope) const {
    if (scope < scopes_.size()) __builtin_prefetch(&scopes_[scope]);
  }

  // The clock by which the messages of `scope` expire has jumped.
  void ForgetExpiry(uint32_t scope);
  // The broker may never have acted on the QoS 0 messages that it read from this socket.
  void Disown(uint32_t socket);

 private:
  // The messages of one scope that have one key.
  struct Identical {
    uint32_t count = 0;
    uint32_t first = kNone;
  };

  // A message that has been alone in its scope needs no place in `identical_`.
  struct Scope {
    uint32_t count = 0;
    uint32_t only = kNone;
  };

  void SeekIdentical(uint32_t index);
  void Free(uint32_t index);

  Pool<Message> messages_;
  std::vector<Scope> scopes_;
  KeyTable<Identical> identical_;
};

class Ledger {
 public:
  static constexpr uint32_t kAnything = UINT32_MAX;

  struct Terms {
    bool binding : 1 = false;  // It must be passed on, once the message is accepted.
    bool ordered : 1 = false;  // It must keep its place in the message's stream.
    // The rest is for a broker.
    bool exact : 1 = false;  // It must go out with this `retain`, `qos` and `identifier`.
    bool retain : 1 = false;
    bool own : 1 = false;         // Only No Local subscriptions of its publisher match it.
    bool overlapped : 1 = false;  // Spare copies follow. `qos` and each id must show in one.
    bool undercut : 1 = false;    // A spare one has gone out, and left some of that undone.
    bool fleeting : 1 = false;    // At QoS 0: it binds only while the connection keeps up.
    Origin origin = Origin::kPublish;
    mqtt::Qos qos{};
    // Where subscriptions overlap, a set of IdentifierBit(): those that have yet to show, and in a
    // spare copy those that may.
    uint32_t identifier = 0;

    void Encode(StateEncoder& out) const {
      out.Add(binding, ordered, exact, retain, own, overlapped, undercut, fleeting, origin, qos,
              identifier);
    }
  };
  struct Entry {
    uint64_t key = 0;
    uint32_t message = kNone;
    Terms terms;
    bool overtaken = false;
  };
  enum class Outcome : uint8_t { kPermitted, kLate, kUnknown };

  // Returns the entry's terms, for the caller to set.
  Terms& Enter(MessageTable& table, uint32_t message);
  // Permits one message that the table does not hold.
  void Permit(MessageTable& table, uint64_t key, uint32_t scope, bool binding = false);
  // Permits `count` messages of any kind, or kAnything.
  void Allow(uint64_t count);

  // The party passed this message on. If not `in_order`, it overtakes nothing.
  Outcome Take(MessageTable& table, uint64_t key, bool in_order = true) {
    return TakeAt(table, Find(key), in_order);
  }
  // `index` may be kNone.
  Outcome TakeAt(MessageTable& table, uint32_t index, bool in_order = true);
  uint32_t Find(uint64_t key) const {
    return entries_.IndexOf([key](const Entry& entry) { return entry.key == key; });
  }
  uint32_t FirstBinding() const {
    return entries_.IndexOf([](const Entry& entry) { return entry.terms.binding; });
  }
  Entry& operator[](uint32_t index) { return entries_[index]; }
  const Queue<Entry>& entries() const { return entries_; }
  // If so, what is passed on may be an unnamed message, and not the entry that it looks like.
  bool has_allowance() const { return allowance_ != 0; }
  bool Lists(uint64_t key) const { return Find(key) != kNone; }
  // The party did something that may or may not have been the passing on of this message.
  void Excuse(uint64_t key);
  // The party said that it will not pass this message on.
  void Strike(MessageTable& table, uint64_t key);

  // Everything entered so far may be lost or reordered.
  void Waive();
  // Or go out in another order or form.
  void WaiveOrder();
  // Or those alone may, for which `excused(entry)` holds.
  template <class Predicate>
  void WaiveIf(Predicate excused) {
    for (size_t i = waived_; i < entries_.size(); ++i) {
      if (excused(entries_[i])) entries_[i].terms = {};
    }
  }
  void WaiveRetained();
  // The fleeting ones may be lost, but are still held to their form if they go out.
  void ReleaseFleeting();
  void Clear(MessageTable& table);

  // How many of the first `limit` entries must be passed on, leaving out those that may have
  // expired by `horizon`.
  size_t CountOwed(const MessageTable& table, Time horizon, size_t limit = SIZE_MAX) const;

  static bool IsOwed(const MessageTable& table, const Entry& entry, Time horizon);

  // The party's own backlog is no longer than this.
  uint64_t most_messages() const { return entries_.size() + uint64_t{allowance_}; }

  void Encode(StateEncoder& out, const MessageTable& table) const;

 private:
  friend class EncodingTest;

  static constexpr uint32_t kShortScan = 64;
  static constexpr uint32_t kLongBacklog = 2048;

  void Remove(MessageTable& table, uint32_t index);
  void MarkOvertaken(const MessageTable& table, uint32_t index);
  void ExcuseIdentical(const MessageTable& table, uint32_t index);
  void Compact(MessageTable& table, size_t count);

  Queue<Entry> entries_;
  uint32_t allowance_ = 0;  // Messages permitted without a name.
  uint32_t waived_ = 0;     // This many entries at the front have no terms left.
  uint32_t compact_at_ = kLongBacklog;
};

// For an outcome other than kPermitted. `deed` says what the party did with the message.
void ReportOutcome(const Report& report, Ledger::Outcome outcome, const Phrase& deed);

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_LEDGER_H_
