#include "dejanet/model/specs/mqtt_world.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/describe.h"

namespace dejanet::specs {
namespace {

std::string WindowText(const mqtt::OutboundWindow& window) {
  if (window.empty()) return "";
  return explore::Fill("{} unacknowledged, {} queued",
                       {explore::Text(window.unacknowledged()), explore::Text(window.queued())});
}

const Judged& Observe(explore::Part<PartyMonitor>& monitor, explore::Part<Observations> seen) {
  return monitor.Apply(
      [](PartyMonitor& it, explore::Part<Observations> all) { return it.Observe(*all); }, seen);
}

}  // namespace

template <auto kMethod, class... Args>
void MqttWorld::CallBroker(Args... args) {
  const BrokerOutcome& outcome = broker_.Apply(
      [](BrokerParty& party, Args... given) {
        (party.*kMethod)(given...);
        return party.Finish();
      },
      args...);
  status_ = &outcome.status;
  Judge(outcome, brokers_monitor_);
  for (const Effect& effect : outcome.effects) {
    const Socket socket = 2 * effect.connection + 1;
    CarryOut(effect, socket, OwnerOf(socket));
  }
}

template <auto kMethod, class... Args>
void MqttWorld::CallClient(Client client, Args... args) {
  const Outcome& outcome = clients_[client].party.Apply(
      [](ClientParty& party, uint32_t drawn, Args... given) {
        party.set_entropy(drawn);
        (party.*kMethod)(given...);
        return party.Finish();
      },
      entropy, args...);
  Judge(outcome, clients_[client].monitor);
  for (const Effect& effect : outcome.effects) CarryOut(effect, clients_[client].socket, client);
}

void MqttWorld::Judge(const Outcome& outcome, explore::Part<PartyMonitor>& monitor) {
  outcome.verdicts.PassOn(*this);
  if (!outcome.observations->empty()) Observe(monitor, outcome.observations).PassOn(*this);
}

void MqttWorld::CarryOut(const Effect& effect, Socket socket, Client client) {
  switch (effect.kind) {
    case Effect::kWrote:
      if (ends_[socket ^ 1].open) ends_[socket ^ 1].unread.Push(*effect.packet);
      return;
    case Effect::kClosed:
      ends_[socket].open = ends_[socket].cut = false;
      ends_[socket].unread.Clear();
      if (IsBrokers(socket)) return OnBrokerLost(client);
      clients_[client].socket = kNoSocket;
      return;
    case Effect::kHandled:
      return OnHandled(client, static_cast<uint8_t>((*effect.packet)->front()));
    case Effect::kDisconnected:
      return OnDisconnected(client, effect.ending);
  }
}

mqtt::ClientOptions MqttWorld::Timeless(std::string_view client_id) {
  return {.client_id = client_id,
          .clean_start = false,
          .keepalive = std::chrono::seconds(0),
          .backoff = {.retry_at_once = true}};
}

MqttWorld::MqttWorld(explore::PartStore& parts, std::vector<mqtt::BrokerSettings> settings,
                     size_t first)
    : MqttWorld(parts, std::make_shared<SettingsList::element_type>(std::move(settings)), first) {}

MqttWorld::MqttWorld(explore::PartStore& parts, const SettingsList& settings, size_t first)
    : broker_(parts.Add("broker", BrokerParty(parts, settings, first), explore::Keep::kFew)),
      brokers_monitor_(parts.Add("broker's monitor", PartyMonitor(settings), explore::Keep::kFew)) {
  CallBroker<&BrokerParty::Start>();
}

MqttWorld::Client MqttWorld::AddClient(const char* name, const mqtt::ClientOptions& options,
                                       Durability durability) {
  DEJANET_CHECK(ends_.empty());
  explore::PartStore& parts = broker_.store();
  clients_.push_back(
      {parts.Add(name, ClientParty(parts, name, options, durability != Durability::kNone)),
       parts.Add(name + std::string("'s monitor"), PartyMonitor(name, options, durability),
                 explore::Keep::kFew)});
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
  CallClient<&ClientParty::Subscribe>(client, BytesOf(broker_.store(), filter), qos);
}

void MqttWorld::Publish(Client client, std::string_view topic, std::string_view payload,
                        mqtt::Qos qos, Duration expiry) {
  explore::PartStore& parts = broker_.store();
  CallClient<&ClientParty::Publish>(client, BytesOf(parts, topic), BytesOf(parts, payload), qos,
                                    expiry);
}

void MqttWorld::Update(size_t settings) { CallBroker<&BrokerParty::Update>(settings); }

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
  if (ends_.size() < socket + 2) ends_.resize(socket + 2, {{broker_.store(), "packets"}});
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
  CallClient<&ClientParty::ReadEnd>(client);
}

void MqttWorld::CutAfter(Client client, const mqtt::Packet& packet) {
  Buffer bytes(Heap());
  DEJANET_CHECK(mqtt::Encode(packet, clients_[client].party->version(), bytes) == Error::kNone);
  CallClient<&ClientParty::Read>(client, BytesOf(broker_.store(), bytes.view()));
  if (IsLinked(client)) Cut(client);
}

Time MqttWorld::NextDeadline() const {
  Duration wait = status_->wait;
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
  for (Client client = 0; client < clients(); ++client)
    CallClient<&ClientParty::Oversleep>(client, rest);
}

bool MqttWorld::IsReadable(Socket socket) const {
  const End& end = ends_[socket];
  return end.open && (!end.unread.empty() || !ends_[socket ^ 1].open) && !IsPaused(socket);
}

void MqttWorld::Read(Socket socket) {
  explore::PartQueue<std::string>& unread = ends_[socket].unread;
  if (IsBrokers(socket)) {
    if (unread.empty()) return CallBroker<&BrokerParty::ReadEnd>(socket / 2);
    CallBroker<&BrokerParty::Read>(socket / 2, unread.Pop());
  } else {
    if (unread.empty()) return CallClient<&ClientParty::ReadEnd>(OwnerOf(socket));
    CallClient<&ClientParty::Read>(OwnerOf(socket), unread.Pop());
  }
}

bool MqttWorld::quiet() const {
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    if (IsReadable(socket)) return false;
  }
  return true;
}

bool MqttWorld::Carries(uint8_t first_byte) const {
  for (const End& end : ends_) {
    for (const Bytes packet : end.unread.items()) {
      if (static_cast<uint8_t>(packet->front()) == first_byte) return true;
    }
  }
  return false;
}

void MqttWorld::Settle(Verdicts& verdicts) const {
  const auto settled = broker_.store().Add("observations", Observations{observed::Event::kSettled});
  const auto settle = [&](auto monitor) { Observe(monitor, settled).PassOn(verdicts); };
  settle(brokers_monitor_);
  for (const LinkedClient& client : clients_) settle(client.monitor);
}

void MqttWorld::Encode(explore::Encoder& out) const {
  out.Add(breach() != nullptr, broker_, brokers_monitor_);
  for (const LinkedClient& client : clients_) out.Add(client.party, client.monitor);
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    const End& end = ends_[socket];
    if (end.open) out.Add(socket, end.cut, end.unread);
  }
  out.Add(kNoSocket);
}

std::string MqttWorld::DescribePacket(Socket reader, Bytes packet) const {
  const mqtt::Decoded decoded =
      mqtt::Decode(*packet, clients_[OwnerOf(reader)].party->version(),
                   IsBrokers(reader) ? mqtt::Sender::kClient : mqtt::Sender::kServer);
  return decoded.complete ? mqtt::Describe(decoded.packet) : "a malformed packet";
}

std::string MqttWorld::NameOfRead(Socket socket) const {
  const auto unread = ends_[socket].unread.items();
  const std::string what =
      unread.empty() ? "the end of the stream" : DescribePacket(socket, unread.front());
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
      if (OwnerOf(socket) != client) continue;
      std::string& text = under_way[socket % 2];
      for (const Bytes packet : ends_[socket].unread.items())
        text.append(text.empty() ? "" : ", ").append(DescribePacket(socket, packet));
    }
    facts.Add("broker to " + who, under_way[0]);
    facts.Add(who + " to broker", under_way[1]);
  }
}

}  // namespace dejanet::specs
