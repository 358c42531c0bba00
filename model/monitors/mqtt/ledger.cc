#include "dejanet/model/monitors/mqtt/ledger.h"

#include <algorithm>
#include <new>
#include <utility>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/rules.h"

namespace dejanet::shadow {

std::string Excerpt::Quoted() const {
  const bool cut = size_ > sizeof(start_);
  return QuoteBytes({start_, size_ - size_t{cut}}) + (cut ? "..." : "");
}

bool Excerpt::MayMatch(std::string_view filter) const {
  return size_ == 0 || size_ > sizeof(start_) || mqtt::Matches(filter, {start_, size_});
}

Phrase Message::Describe() const {
  const std::string name = topic.Quoted();
  // One that was already in flight when its session was lost has kept no name.
  if (name == "\"\"") return {"a message"};
  return {.text = "message " + payload.Quoted() + " on " + name,
          .near_clues = {"SUBSCRIBE", "UNSUBSCRIBE"},
          .far_clues = {payload.Quoted()}};
}

void Message::Encode(StateEncoder& out) const {
  out.Add(key, stream, std::max(expires, out.now()), Clamped(overdue, out), properties,
          retained_topic != kNone, size, source + 1, qos, accepted, awaited, ambiguous);
  out.Add(forwarded, unmatched);
}

uint32_t MessageTable::Add(uint64_t key, uint32_t scope) {
  const uint32_t index = messages_.Reuse();
  Message& message = *new (&messages_[index]) Message;
  message.key = key;
  message.scope = scope;
  if (scope >= scopes_.size()) scopes_.resize(scope + size_t{1});
  Scope& own = scopes_[scope];
  if (own.count++ == 0) {
    own.only = index;
    return index;
  }
  if (own.only != kNone) SeekIdentical(std::exchange(own.only, kNone));
  SeekIdentical(index);
  return index;
}

void MessageTable::SeekIdentical(uint32_t index) {
  Message& message = messages_[index];
  Identical& alike = identical_[Combine(message.key, message.scope)];
  if (alike.count++ == 0) {
    alike.first = index;
  } else {
    message.ambiguous = true;
    if (alike.first != kNone) messages_[alike.first].ambiguous = true;
    alike.first = kNone;
  }
}

void MessageTable::Free(uint32_t index) {
  const Message& message = messages_[index];
  Scope& own = scopes_[message.scope];
  DEJANET_CHECK(own.count > 0 && !message.awaited);
  --own.count;
  if (std::exchange(own.only, kNone) == kNone) {
    const uint64_t key = Combine(message.key, message.scope);
    if (!message.ambiguous || --identical_.Find(key)->count == 0) identical_.Erase(key);
  }
  messages_.Free(index);
}

void MessageTable::ForgetExpiry(uint32_t scope) {
  for (uint32_t i = 0; i < places().size(); ++i) {
    Message& message = messages_[i];
    if (message.scope != scope || message.expires == kNever) continue;
    message.expires = Time::min();
    message.overdue = kNever;
  }
}

void MessageTable::Disown(uint32_t socket) {
  for (uint32_t i = 0; i < places().size(); ++i) {
    Message& message = messages_[i];
    if (message.source != socket) continue;
    message.source = kNone;
    message.accepted = false;
  }
}

Ledger::Terms& Ledger::Enter(MessageTable& table, uint32_t message) {
  if (entries_.size() >= compact_at_) {
    Compact(table, entries_.size());
    compact_at_ = std::max(kLongBacklog, static_cast<uint32_t>(entries_.size()) * 2);
  }
  table.Retain(message);
  Entry& entry = entries_.PushBlank();
  entry.key = table[message].key;
  entry.message = message;
  return entry.terms;
}

void Ledger::Permit(MessageTable& table, uint64_t key, uint32_t scope, bool binding) {
  const uint32_t message = table.Add(key, scope);
  table[message].accepted = binding;
  Enter(table, message).binding = binding;
  table.Release(message);
}

void Ledger::Allow(uint64_t count) {
  allowance_ = static_cast<uint32_t>(std::min<uint64_t>(allowance_ + count, kAnything));
}

Ledger::Outcome Ledger::TakeAt(MessageTable& table, uint32_t index, bool in_order) {
  if (index == kNone) {
    if (allowance_ == 0) return Outcome::kUnknown;
    if (allowance_ != kAnything) --allowance_;
    return Outcome::kPermitted;
  }
  const Entry& entry = entries_[index];
  const bool overtaken = entry.overtaken;
  const Message& message = table[entry.message];
  const bool ordered = in_order && entry.terms.ordered && message.stream != 0 && !message.ambiguous;
  // With an allowance, this may have been an identical message that has no entry.
  if (index > 0 && ordered && allowance_ == 0) MarkOvertaken(table, index);
  if (message.ambiguous) ExcuseIdentical(table, index);
  Remove(table, index);
  if (index > kShortScan) Compact(table, index);
  return ordered && overtaken ? Outcome::kLate : Outcome::kPermitted;
}

void Ledger::Excuse(uint64_t key) {
  WaiveIf([key](const Entry& entry) { return entry.key == key; });
}

void Ledger::Strike(MessageTable& table, uint64_t key) {
  const uint32_t index = Find(key);
  if (index == kNone) return;
  if (table[entries_[index].message].ambiguous) return Excuse(key);
  Remove(table, index);
}

void Ledger::Waive() {
  for (; waived_ < entries_.size(); ++waived_) entries_[waived_].terms = {};
}

void Ledger::WaiveOrder() {
  for (size_t i = waived_; i < entries_.size(); ++i) {
    Terms& terms = entries_[i].terms;
    terms = {.binding = terms.binding, .fleeting = terms.fleeting, .origin = terms.origin};
  }
}

void Ledger::WaiveRetained() {
  WaiveIf([](const Entry& entry) { return entry.terms.origin == Origin::kRetained; });
}

void Ledger::ReleaseFleeting() {
  for (size_t i = waived_; i < entries_.size(); ++i) {
    Terms& terms = entries_[i].terms;
    if (terms.fleeting) terms.binding = terms.fleeting = false;
  }
}

void Ledger::Clear(MessageTable& table) {
  entries_.ForEach([&](const Entry& entry) { table.Release(entry.message); });
  *this = Ledger();
}

size_t Ledger::CountOwed(const MessageTable& table, Time horizon, size_t limit) const {
  size_t owed = 0;
  for (size_t i = waived_; i < entries_.size() && i - waived_ < limit; ++i) {
    owed += IsOwed(table, entries_[i], horizon);
  }
  return owed;
}

bool Ledger::IsOwed(const MessageTable& table, const Entry& entry, Time horizon) {
  const Message& message = table[entry.message];
  return entry.terms.binding && message.accepted && message.live_at(horizon);
}

void Ledger::Encode(StateEncoder& out, const MessageTable& table) const {
  out.Add(allowance_, entries_.size());
  entries_.ForEach([&](const Entry& entry) {
    out.Add(table[entry.message], entry.terms, entry.terms.ordered && entry.overtaken);
  });
}

void Ledger::Remove(MessageTable& table, uint32_t index) {
  table.Release(entries_[index].message);
  entries_.Erase(index);
  if (index < waived_) --waived_;
}

void Ledger::MarkOvertaken(const MessageTable& table, uint32_t index) {
  const uint64_t stream = table[entries_[index].message].stream;
  for (uint32_t i = waived_; i < index; ++i) {
    if (table[entries_[i].message].stream == stream) entries_[i].overtaken = true;
  }
}

// The entry at `index` is about to go, but what was passed on may have been a later, identical
// message. Unless this one is owed too, one such entry that is owed has to be excused in its place.
void Ledger::ExcuseIdentical(const MessageTable& table, uint32_t index) {
  const auto surely_owed = [&](const Entry& entry) { return IsOwed(table, entry, kNever); };
  if (surely_owed(entries_[index])) return;
  const uint32_t first = std::max(index + 1, waived_);
  for (uint32_t i = first; i < entries_.size(); ++i) {
    if (i - first > kShortScan) return Waive();
    if (entries_[i].key != entries_[index].key) continue;
    const bool enough = surely_owed(entries_[i]);
    entries_[i].terms = {};
    if (enough) return;
  }
}

// Messages that need not be passed on mostly never will be. Trading their names for an allowance
// keeps memory flat and searches short.
void Ledger::Compact(MessageTable& table, size_t count) {
  entries_.EraseIf(count, [&](const Entry& entry) {
    const Message& message = table[entry.message];
    if (entry.terms.binding && (message.accepted || message.awaited)) return false;
    table.Release(entry.message);
    Allow(1);
    return true;
  });
  waived_ = waived_ > count ? waived_ - static_cast<uint32_t>(count) : 0;
}

void ReportOutcome(const Report& report, Ledger::Outcome outcome, const Phrase& deed) {
  DEJANET_CHECK(outcome != Ledger::Outcome::kPermitted);
  if (outcome == Ledger::Outcome::kLate) {
    report.Broken(kMessageReordered, deed, " after a later one of the same publisher and QoS");
  } else {
    report.Broken(kDuplicateOrInvented, deed,
                  " that it had passed on already, or was never given for that destination");
  }
}

}  // namespace dejanet::shadow
