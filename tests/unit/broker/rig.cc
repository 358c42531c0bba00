#include "tests/unit/broker/rig.h"

#include <algorithm>
#include <variant>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/loader.h"
#include "dejanet/core/mqtt/describe.h"

namespace dejanet::mqtt {

std::string BytesOf(const Packet& packet, Version version) {
  Buffer bytes(Heap());
  DEJANET_CHECK(Encode(packet, version, bytes) == Error::kNone);
  return std::string(bytes.view());
}

NumberProperties With(PropertyId id, uint32_t number) { return NumberProperties().Add(id, number); }

void Rig::Accept(int peer) {
  if (clients[peer].open) Lose(peer);
  clients[peer] = {.open = true};
  machine.OnAccept(ListenerId{0}, Id(peer), now, *this);
}

std::string Rig::TakeFirst(int peer) {
  Lines& heard = clients[peer].heard;
  if (heard.empty()) return "";
  std::string first = heard.front();
  heard.erase(heard.begin());
  return first;
}

std::string Rig::Join(int peer, const Connect& connect) {
  Accept(peer);
  clients[peer].version = connect.version;
  Say(peer, connect);
  return TakeFirst(peer);
}

std::string Rig::Resume(int peer, std::string_view client_id, NumberProperties properties) {
  properties.Add(PropertyId::kSessionExpiryInterval, 3600);
  return Join(
      peer, {.clean_start = false, .client_id = client_id, .properties = properties.properties()});
}

std::string Rig::Subscribe(int peer, std::string_view filter, SubscriptionOptions options,
                           NumberProperties properties) {
  Buffer list(Heap());
  DEJANET_CHECK(AppendToList(Subscription{filter, options}, list) == Error::kNone);
  Say(peer, mqtt::Subscribe{.packet_id = 9,
                            .subscriptions = ListView<Subscription>(list.view()),
                            .properties = properties.properties()});
  return TakeFirst(peer);
}

void Rig::Write(int peer, std::string_view bytes) {
  clients[peer].unread += bytes;
  Feed();
}

void Rig::Feed() {
  for (auto& [peer, client] : clients) {
    if (client.paused || client.unread.empty()) continue;
    client.unread.erase(0, machine.OnBytes(Id(peer), client.unread, now, *this));
  }
}

void Rig::Lose(int peer) {
  clients[peer] = {};
  machine.OnClosed(Id(peer), now, *this);
}

void Rig::Relieve(int peer) {
  clients[peer].congested = false;
  machine.OnWritable(Id(peer), now, *this);
  Feed();
}

void Rig::Update(const BrokerSettings& settings) {
  machine.Update(settings, now, *this);
  Feed();
}

void Rig::Wait(Duration duration) {
  const Time end = now + duration;
  while (machine.deadline() <= end) {
    now = std::max(now, machine.deadline());
    machine.OnTime(now, *this);
    Feed();
  }
  now = end;
}

void Rig::Commit() {
  while (machine.wants_commit()) {
    machine.BeginCommit();
    disk += records_.bytes();
    records_.Clear();
    machine.OnCommitted(now, *this);
    Feed();
  }
}

void Rig::Compact() {
  records_.Clear();
  machine.Save(records_, now, WallNow());
  disk = records_.bytes();
  records_.Clear();
}

Error Rig::Reboot(const BrokerSettings& settings, Duration down_for) {
  booted_ = WallNow() + down_for;
  now = {};
  clients.clear();
  records_.Clear();
  machine = BrokerMachine(settings, now);
  BrokerLoader loader(machine, WallNow());
  for (std::string_view rest = disk; !rest.empty();) {
    if (const Error error = loader.Restore(Record::Take(rest)); error != Error::kNone) return error;
  }
  loader.Finish(now, *this);
  return Error::kNone;
}

std::string Rig::Encoding() const {
  Buffer bytes(Heap());
  StateEncoder(bytes, now).Add(machine);
  return std::string(bytes.view());
}

bool Rig::Send(PeerId peer, std::string_view packet) {
  Client& client = ClientOf(peer);
  const Decoded decoded = Decode(packet, client.version, Sender::kServer);
  DEJANET_CHECK(client.open && decoded.complete && decoded.size == packet.size());
  std::string line = Describe(decoded.packet);
  if (const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet)) {
    line.resize(line.rfind('"') + 2);
    line += publish->payload;
    last_publish = packet;
  }
  client.heard.push_back(line);
  return !client.congested;
}

void Rig::Close(PeerId peer) {
  DEJANET_CHECK(std::exchange(ClientOf(peer).open, false));
  ClientOf(peer).heard.emplace_back("closed");
}

void Rig::OnLog(LogLevel level, std::string_view line) {
  if (level == LogLevel::kWarning) log.emplace_back(line);
}

void Rig::OnDropped(std::string_view /*client_id*/, const Outgoing& outgoing, DropCause cause) {
  dropped.emplace_back(outgoing.message.payload(), cause);
}

}  // namespace dejanet::mqtt
