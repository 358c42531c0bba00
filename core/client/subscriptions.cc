#include "dejanet/core/client/subscriptions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet::mqtt {
namespace {

Error Write(const ClientSubscriptions::Request& request, uint16_t id, Version version, Buffer& list,
            Buffer& out) {
  const std::string_view filter = request.filter.topic();
  const Properties properties = request.filter.properties();
  const Error error = request.unsubscribe
                          ? AppendToList(Unsubscription{filter}, list)
                          : AppendToList(Subscription{filter, request.options}, list);
  if (error != Error::kNone) return error;
  if (request.unsubscribe)
    return Encode(Unsubscribe{id, ListView<Unsubscription>(list.view()), properties}, version, out);
  return Encode(Subscribe{id, ListView<Subscription>(list.view()), properties}, version, out);
}

}  // namespace

Error ClientSubscriptions::Add(std::string_view filter, SubscriptionOptions options,
                               Properties properties, bool unsubscribe) {
  Result<Message> copy = Message::Create(entries_.allocator(), filter, {}, properties);
  if (!copy.ok()) return copy.error();
  Entry* entry = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& each) {
    return each.request.filter.topic() == filter;
  });
  if (entry == entries_.end()) {
    if (entries_.size() >= limit_) return Error::kQueueFull;
    if (!entries_.PushBack({})) return Error::kOutOfMemory;
    entry = &entries_.back();
    ++unsent_;
  } else if (entry->stage != Stage::kUnsent) {
    ++unsent_;
  }
  *entry = {{std::move(*copy), options, unsubscribe}};
  return Error::kNone;
}

void ClientSubscriptions::Resume(bool session_is_certain) {
  ids_in_use_ = 0;
  unsent_ = 0;
  for (Entry& entry : entries_) {
    if (entry.stage == Stage::kGranted && session_is_certain) continue;
    entry.stage = Stage::kUnsent;
    entry.packet_id = 0;
    ++unsent_;
  }
}

size_t ClientSubscriptions::unanswered() const {
  return static_cast<size_t>(std::count_if(entries_.begin(), entries_.end(), [](const Entry& each) {
    return each.stage != Stage::kGranted;
  }));
}

size_t ClientSubscriptions::FirstUnsent() const {
  size_t index = 0;
  while (entries_[index].stage != Stage::kUnsent) ++index;
  return index;
}

Result<uint16_t> ClientSubscriptions::WriteNext(Version version, Buffer& out) {
  if (unsent_ == 0 || ids_in_use_ == UINT32_MAX) return Error::kWouldBlock;
  Entry& entry = entries_[FirstUnsent()];
  const int bit = std::countr_one(ids_in_use_);
  const auto id = static_cast<uint16_t>(kFirstPacketId + bit);
  Buffer list(entries_.allocator());
  if (const Error error = Write(entry.request, id, version, list, out); error != Error::kNone)
    return error;
  entry.stage = Stage::kSent;
  entry.packet_id = id;
  ids_in_use_ |= uint32_t{1} << bit;
  --unsent_;
  return id;
}

std::optional<ClientSubscriptions::Request> ClientSubscriptions::OnAnswer(uint16_t packet_id,
                                                                          bool failed) {
  if (packet_id < kFirstPacketId) return std::nullopt;
  ids_in_use_ &= ~(uint32_t{1} << (packet_id - kFirstPacketId));
  Entry* entry = std::find_if(entries_.begin(), entries_.end(),
                              [&](const Entry& each) { return each.packet_id == packet_id; });
  if (entry == entries_.end()) return std::nullopt;
  Request request = entry->request;
  entry->stage = Stage::kGranted;
  entry->packet_id = 0;
  if (failed || request.unsubscribe) entries_.Erase(static_cast<size_t>(entry - entries_.begin()));
  return request;
}

void ClientSubscriptions::Encode(StateEncoder& out) const {
  out.Add(limit_, ids_in_use_, entries_.size());
  for (const Entry& entry : entries_) {
    const SubscriptionOptions& options = entry.request.options;
    out.Add(entry.request.filter, entry.request.unsubscribe, entry.stage, entry.packet_id,
            options.qos, options.no_local, options.retain_as_published, options.retain_handling);
  }
}

}  // namespace dejanet::mqtt
