#include "dejanet/model/specs/mqtt_world.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/describe.h"

namespace dejanet::specs {
namespace {

std::string_view FirstPacket(std::string_view packets) {
  const auto size_from = [header = packets.substr(0, 5)](mqtt::Sender sender) {
    return mqtt::Decode(header, mqtt::Version::k5, sender).size;
  };
  return packets.substr(
      0, std::max(size_from(mqtt::Sender::kClient), size_from(mqtt::Sender::kServer)));
}

std::string WindowText(const mqtt::OutboundWindow& window) {
  if (window.empty()) return "";
  return explore::Fill("{} unacknowledged, {} queued",
                       {explore::Text(window.unacknowledged()), explore::Text(window.queued())});
}

template <auto kMethod, class Party, class... Args>
const Effects& Call(explore::Part<Party>& part, const Args&... args) {
  return part.Apply(
      [](Party& party, const Args&... given) {
        (party.*kMethod)(given...);
        return party.Finish();
      },
      args...);
}

void PassOnBreach(const Effect& effect, Verdicts& verdicts) {
  if (effect.kind == Effect::kBroke) verdicts.Broken({.name = effect.text}, effect.detail);
}

struct SettingsByAddress {
  void Encode(explore::Encoder& out) const { out.Add(reinterpret_cast<uintptr_t>(settings)); }
  operator const mqtt::BrokerSettings&() const { return *settings; }  // NOLINT(*-explicit-*)

  const mqtt::BrokerSettings* settings;
};

}  // namespace

template <auto kMethod, class... Args>
void MqttWorld::CallBroker(const Args&... args) {
  for (const Effect& effect : Call<kMethod>(broker_, args...)) {
    const Socket socket = 2 * effect.connection + 1;
    CarryOut(effect, socket, OwnerOf(socket));
  }
}

template <auto kMethod, class... Args>
void MqttWorld::CallClient(Client client, const Args&... args) {
  const Effects& effects = clients_[client].party.Apply(
      [](ClientParty& party, uint32_t drawn, const Args&... given) {
        party.set_entropy(drawn);
        (party.*kMethod)(given...);
        return party.Finish();
      },
      entropy, args...);
  for (const Effect& effect : effects) CarryOut(effect, clients_[client].socket, client);
}

void MqttWorld::CarryOut(const Effect& effect, Socket socket, Client client) {
  switch (effect.kind) {
    case Effect::kWrote:
      if (ends_[socket ^ 1].open) ends_[socket ^ 1].unread += effect.text;
      return;
    case Effect::kClosed:
      ends_[socket] = {};
      if (IsBrokers(socket)) return OnBrokerLost(client);
      clients_[client].socket = kNoSocket;
      return;
    case Effect::kHandled:
      return OnHandled(client, static_cast<uint8_t>(effect.text.front()));
    case Effect::kDisconnected:
      return OnDisconnected(client, effect.ending);
    case Effect::kBroke:
      return PassOnBreach(effect, *this);
  }
}

mqtt::ClientOptions MqttWorld::Timeless(std::string_view client_id) {
  return {.client_id = client_id,
          .clean_start = false,
          .keepalive = std::chrono::seconds(0),
          .backoff = {.retry_at_once = true}};
}

MqttWorld::MqttWorld(explore::PartStore& parts, const mqtt::BrokerSettings& settings)
    : broker_(parts.Add("broker", BrokerParty(settings))) {}

MqttWorld::Client MqttWorld::AddClient(const char* name, const mqtt::ClientOptions& options,
                                       Durability durability) {
  DEJANET_CHECK(ends_.empty());
  clients_.push_back({broker_.store().Add(name, ClientParty(name, options, durability))});
  return clients() - 1;
}

void MqttWorld::Calm(Client client) {
  if (MayConnect(client)) Connect(client);
  for (Socket socket = 0; socket < ends_.size() && breach() == nullptr;) {
    if (OwnerOf(socket) == client && IsReadable(socket)) {
      Read(std::exchange(socket, 0));
    } else {
      ++socket;
    }
  }
}

void MqttWorld::Serve() {
  for (Socket socket = 1; socket < ends_.size(); socket += 2) {
    while (IsReadable(socket)) Read(socket);
  }
}

std::optional<MqttWorld::Client> MqttWorld::FirstReader() const {
  for (Client client = 0; client < clients(); ++client) {
    if (IsLinked(client) && IsReadable(clients_[client].socket)) return client;
  }
  return std::nullopt;
}

bool MqttWorld::IsHalfOpen(Client client) const {
  for (Socket socket = 2 * client; socket < ends_.size(); socket += 2 * clients()) {
    if (ends_[socket + 1].open && !ends_[socket].open) return true;
  }
  return false;
}

void MqttWorld::Start(Client client) { CallClient<&ClientParty::Start>(client); }

void MqttWorld::Stop(Client client) { CallClient<&ClientParty::Stop>(client); }

void MqttWorld::Subscribe(Client client, std::string_view filter, mqtt::Qos qos) {
  CallClient<&ClientParty::Subscribe>(client, filter, qos);
}

void MqttWorld::Publish(Client client, std::string_view topic, std::string_view payload,
                        mqtt::Qos qos, Duration expiry) {
  CallClient<&ClientParty::Publish>(client, topic, payload, qos, expiry);
}

void MqttWorld::Update(const mqtt::BrokerSettings* settings) {
  CallBroker<&BrokerParty::Update>(SettingsByAddress{settings});
}

void MqttWorld::SyncBroker() { CallBroker<&BrokerParty::Sync>(); }

void MqttWorld::CommitBroker() { CallBroker<&BrokerParty::Commit>(); }

void MqttWorld::CrashBroker() { CallBroker<&BrokerParty::Crash>(); }

void MqttWorld::CrashClient(Client client) {
  if (IsLinked(client)) MarkCut(client);
  CallClient<&ClientParty::Crash>(client);
}

void MqttWorld::DiscardRecords() {
  CallBroker<&MqttParty::DiscardRecords>();
  for (Client client = 0; client < clients(); ++client)
    CallClient<&MqttParty::DiscardRecords>(client);
}

bool MqttWorld::MayConnect(Client client) const {
  return machine(client).phase() == Phase::kWaiting && !accepting_paused();
}

void MqttWorld::AwaitAttempt(Client client) {
  if (WaitOf(client) > Duration::zero()) PassTime(After(now_, WaitOf(client)));
}

void MqttWorld::Connect(Client client) {
  AwaitAttempt(client);
  Socket socket = 2 * client;
  while (socket < ends_.size() && ends_[socket + 1].open) socket += 2 * clients();
  ends_.resize(std::max<size_t>(ends_.size(), socket + 2));
  clients_[client].socket = socket;
  ends_[socket].open = ends_[socket + 1].open = true;
  CallClient<&ClientParty::Connect>(client);
  CallBroker<&BrokerParty::Accept>(socket / 2);
  if (IsReadable(socket + 1)) Read(socket + 1);
}

void MqttWorld::FailToConnect(Client client) {
  AwaitAttempt(client);
  CallClient<&ClientParty::FailToConnect>(client);
}

void MqttWorld::MarkCut(Client client) {
  End& brokers = ends_[clients_[client].socket + 1];
  brokers.cut = brokers.open;
}

void MqttWorld::Cut(Client client) {
  MarkCut(client);
  CallClient<&ClientParty::Read>(client, std::string_view());
}

void MqttWorld::CutAfter(Client client, const mqtt::Packet& packet) {
  const Socket socket = clients_[client].socket;
  Buffer bytes(Heap());
  DEJANET_CHECK(mqtt::Encode(packet, clients_[client].party->version(), bytes) == Error::kNone);
  ends_[socket].unread = bytes.view();
  Read(socket);
  if (IsLinked(client)) Cut(client);
}

Time MqttWorld::NextDeadline() const {
  Duration wait = broker_->wait();
  for (Client client = 0; client < clients(); ++client) {
    if (IsLinked(client)) wait = std::min(wait, WaitOf(client));
  }
  return wait == kForever ? kNever : now_ + wait;
}

void MqttWorld::PassTime(Time until) {
  do {
    const Duration step = std::clamp(NextDeadline(), now_, until) - now_;
    now_ += step;
    for (Client client = 0; client < clients(); ++client)
      CallClient<&ClientParty::PassTime>(client, step);
    CallBroker<&BrokerParty::PassTime>(step);
  } while (now_ < until && NextDeadline() > now_);
  const Duration rest = until - std::exchange(now_, until);
  CallBroker<&MqttParty::Sleep>(rest);
  for (Client client = 0; client < clients(); ++client) {
    CallClient<&MqttParty::Sleep>(client, rest);
    CallClient<&ClientParty::ExcuseLateAttempt>(client);
  }
}

bool MqttWorld::IsReadable(Socket socket) const {
  const End& end = ends_[socket];
  return end.open && (!end.unread.empty() || !ends_[socket ^ 1].open) && !IsPaused(socket);
}

void MqttWorld::Read(Socket socket) {
  std::string& unread = ends_[socket].unread;
  const std::string packet(FirstPacket(unread));
  unread.erase(0, packet.size());
  if (IsBrokers(socket)) {
    CallBroker<&BrokerParty::Read>(socket / 2, std::string_view(packet));
  } else {
    CallClient<&ClientParty::Read>(OwnerOf(socket), std::string_view(packet));
  }
}

bool MqttWorld::quiet() const {
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    if (IsReadable(socket)) return false;
  }
  return true;
}

bool MqttWorld::IsReadingPaused() const {
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    if (ends_[socket].open && IsPaused(socket)) return true;
  }
  return false;
}

bool MqttWorld::Carries(uint8_t first_byte) const {
  for (const End& end : ends_) {
    for (std::string_view rest = end.unread; !rest.empty();
         rest.remove_prefix(FirstPacket(rest).size())) {
      if (static_cast<uint8_t>(rest.front()) == first_byte) return true;
    }
  }
  return false;
}

void MqttWorld::Settle(Verdicts& verdicts) const {
  const auto settle = [&](auto party) {
    for (const Effect& effect : Call<&MqttParty::Settle>(party)) PassOnBreach(effect, verdicts);
  };
  settle(broker_);
  for (const LinkedClient& client : clients_) settle(client.party);
}

void MqttWorld::Encode(explore::Encoder& out) const {
  out.Add(breach() != nullptr, broker_);
  for (const LinkedClient& client : clients_) out.Add(client.party);
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    const End& end = ends_[socket];
    if (end.open) out.Add(socket, end.cut, end.unread);
  }
  out.Add(kNoSocket);
}

std::string MqttWorld::DescribeFirst(Socket reader, std::string_view packets) const {
  const mqtt::Decoded decoded =
      mqtt::Decode(packets, clients_[OwnerOf(reader)].party->version(),
                   IsBrokers(reader) ? mqtt::Sender::kClient : mqtt::Sender::kServer);
  return decoded.complete ? mqtt::Describe(decoded.packet) : "a malformed packet";
}

std::string MqttWorld::NameOfRead(Socket socket) const {
  const std::string_view unread = ends_[socket].unread;
  const std::string what = unread.empty() ? "the end of the stream" : DescribeFirst(socket, unread);
  const std::string client = name(OwnerOf(socket));
  return IsBrokers(socket) ? "broker reads " + what + " from " + client : client + " reads " + what;
}

void MqttWorld::Describe(explore::Facts& facts) const {
  constexpr std::array kPhases = {"stopped",          "waiting",   "opening",
                                  "awaiting CONNACK", "connected", "closing"};
  facts.Add("time", explore::Text(Nanos(now_) / 1'000'000) + " ms");
  facts.Add("accepting", accepting_paused() ? "paused" : "");
  for (Client client = 0; client < clients(); ++client) {
    const std::string who = name(client);
    facts.Add(who, kPhases[static_cast<size_t>(machine(client).phase())]);
    facts.Add(who + "'s window", WindowText(machine(client).outbound()));
    if (const mqtt::Session* session = broker().FindSession(machine(client).client_id()))
      facts.Add("broker's window for " + who, WindowText(session->outbox.window()));
    std::string delivered;
    for (char digit = '0'; digit <= '9'; ++digit)
      delivered.append(Deliveries(client, digit), digit);
    facts.Add("delivered to " + who, delivered);
    std::array<std::string, 2> under_way;
    for (Socket socket = 0; socket < ends_.size(); ++socket) {
      std::string& text = under_way[socket % 2];
      for (std::string_view rest = ends_[socket].unread; OwnerOf(socket) == client && !rest.empty();
           rest.remove_prefix(FirstPacket(rest).size()))
        text.append(text.empty() ? "" : ", ").append(DescribeFirst(socket, rest));
    }
    facts.Add("broker to " + who, under_way[0]);
    facts.Add(who + " to broker", under_way[1]);
  }
}

}  // namespace dejanet::specs
