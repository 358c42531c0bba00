#include "dejanet/model/specs/mqtt_world.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/model/specs/promises.h"

namespace dejanet::specs {
namespace {

using mqtt::PeerId;

// No step is ever late here.
constexpr Duration kSlack = std::chrono::milliseconds(1);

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

}  // namespace

mqtt::ClientOptions MqttWorld::Timeless(std::string_view client_id) {
  return {.client_id = client_id,
          .clean_start = false,
          .keepalive = std::chrono::seconds(0),
          .backoff = {.retry_at_once = true}};
}

MqttWorld::MqttWorld(const mqtt::BrokerSettings& settings)
    : broker_(mqtt::BrokerMachine(settings, now_)) {
  Promise(settings);
}

void MqttWorld::Promise(const mqtt::BrokerSettings& settings) {
  BrokerPromise promise = PromiseOf(settings);
  promise.slack = kSlack;
  monitor_.AddBroker(kBroker, "broker", promise);
  monitor_.LimitsUpdated(At(kBroker), 0, LimitsOf(settings, mqtt::ListenersOf(settings).front()));
}

MqttWorld::Client MqttWorld::AddClient(const char* name, const mqtt::ClientOptions& options,
                                       Durability durability) {
  DEJANET_CHECK(ends_.empty());
  parties_.push_back({name, Shared(mqtt::ClientMachine(Heap(), options)), options.version});
  monitor_.AddClient(clients(), name,
                     {.conduct = Conduct::kDejanet,
                      .durability = durability,
                      .window = WindowOf(options.window),
                      .backoff = CurveOf(options.backoff),
                      .slack = kSlack});
  monitor_.Stopped(At(clients()));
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
    if (IsLinked(client) && IsReadable(parties_[client].socket)) return client;
  }
  return std::nullopt;
}

bool MqttWorld::IsHalfOpen(Client client) const {
  for (Socket socket = 2 * client; socket < ends_.size(); socket += 2 * clients()) {
    if (ends_[socket + 1].open && !ends_[socket].open) return true;
  }
  return false;
}

void MqttWorld::Start(Client client) {
  monitor_.Started(At(client + 1));
  DEJANET_CHECK(Acting(client).Start(now_) == Error::kNone);
}

void MqttWorld::Stop(Client client) {
  monitor_.Stopped(At(client + 1));
  Acting(client).Stop(now_, *this);
  Flush();
}

void MqttWorld::Subscribe(Client client, std::string_view filter, mqtt::Qos qos) {
  DEJANET_CHECK(Acting(client).Subscribe(now_, filter, {qos}, *this) == Error::kNone);
  Flush();
}

Error MqttWorld::Publish(Client client, std::string_view topic, std::string_view payload,
                         const mqtt::PublishOptions& options) {
  const Error error = Offer({topic, payload, static_cast<uint8_t>(options.qos)}, [&] {
    return Acting(client).Publish(now_, topic, payload, options, *this);
  });
  Flush();
  return error;
}

void MqttWorld::Update(const mqtt::BrokerSettings& settings) {
  Promise(settings);
  broker_.Edit().Update(settings, now_, *this);
  Flush();
}

void MqttWorld::CommitBroker() {
  broker_.Edit().BeginCommit();
  broker_.Edit().OnCommitted(now_, *this);
  Flush();
}

mqtt::BrokerMachine& MqttWorld::RebootBroker(const mqtt::BrokerSettings& settings) {
  monitor_.Crashed(At(kBroker));
  for (Socket socket = 1; socket < ends_.size(); socket += 2) ends_[socket] = {};
  monitor_.Started(At(kBroker));
  Promise(settings);
  return broker_.Edit() = mqtt::BrokerMachine(settings, now_);
}

void MqttWorld::RebootClient(Client client, mqtt::ClientMachine rebuilt) {
  monitor_.Crashed(At(client + 1));
  if (const Socket socket = std::exchange(parties_[client].socket, kNoSocket);
      socket != kNoSocket) {
    ends_[socket] = {};
    ends_[socket + 1].cut = ends_[socket + 1].open;
  }
  parties_[client].machine.Edit() = std::move(rebuilt);
  Start(client);
}

bool MqttWorld::MayConnect(Client client) const {
  return machine(client).phase() == Phase::kWaiting && !accepting_paused_;
}

void MqttWorld::Attempt(Client client) {
  if (machine(client).deadline() > now_) PassTime(machine(client).deadline());
  monitor_.AttemptStarted(At(client + 1));
  Acting(client).OnTime(now_, *this);
}

void MqttWorld::Connect(Client client) {
  Attempt(client);
  Socket socket = 2 * client;
  while (socket < ends_.size() && ends_[socket + 1].open) socket += 2 * clients();
  ends_.resize(std::max<size_t>(ends_.size(), socket + 2));
  parties_[client].socket = socket;
  for (const Socket each : {socket, socket + 1}) {
    ends_[each].open = true;
    monitor_.Opened(AtEnd(each), each);
  }
  Acting(client).OnTransportOpen(now_, *this);
  broker_.Edit().OnAccept(mqtt::ListenerId{0}, PeerId{socket / 2}, now_, *this);
  Flush();
  if (IsReadable(socket + 1)) Read(socket + 1);
}

void MqttWorld::FailToConnect(Client client) {
  Attempt(client);
  monitor_.AttemptFailed(At(client + 1));
  Acting(client).OnTransportClosed(now_, Error::kRefused, *this);
}

void MqttWorld::Cut(Client client) {
  const Socket socket = parties_[client].socket;
  ends_[socket + 1].cut = ends_[socket + 1].open;
  Shut(socket, ClosedBy::kPeerOrNetwork);
  Flush();
}

void MqttWorld::CutAfter(Client client, const mqtt::Packet& packet) {
  const Socket socket = parties_[client].socket;
  Buffer bytes(Heap());
  DEJANET_CHECK(mqtt::Encode(packet, parties_[client].version, bytes) == Error::kNone);
  ends_[socket].unread = bytes.view();
  Read(socket);
  if (IsLinked(client)) Cut(client);
}

Time MqttWorld::NextDeadline() const {
  Time deadline = broker_->deadline();
  for (Client client = 0; client < clients(); ++client) {
    if (IsLinked(client)) deadline = std::min(deadline, machine(client).deadline());
  }
  return deadline;
}

void MqttWorld::PassTime(Time until) {
  do {
    now_ = std::clamp(NextDeadline(), now_, until);
    if (broker_->deadline() <= now_) broker_.Edit().OnTime(now_, *this);
    for (Client client = 0; client < clients(); ++client) {
      if (IsLinked(client)) Acting(client).OnTime(now_, *this);
    }
    Flush();
  } while (now_ < until && NextDeadline() > now_);
  now_ = until;
  // A client that has put off its attempt all this while can only have been asleep.
  for (Client client = 0; client < clients(); ++client) {
    if (machine(client).phase() == Phase::kWaiting && machine(client).deadline() < now_)
      monitor_.Stalled(At(client + 1));
  }
}

bool MqttWorld::IsReadable(Socket socket) const {
  const End& end = ends_[socket];
  return end.open && !end.paused && (!end.unread.empty() || !ends_[socket ^ 1].open);
}

void MqttWorld::Read(Socket socket) {
  End& end = ends_[socket];
  if (end.unread.empty()) {
    Shut(socket, ClosedBy::kPeerOrNetwork);
  } else {
    const std::string_view packet = FirstPacket(end.unread);
    monitor_.Read(AtEnd(socket), socket, packet);
    end.unconsumed += packet;
    end.unread.erase(0, packet.size());
    Feed(socket);
  }
  Flush();
}

void MqttWorld::Feed(Socket socket) {
  std::string& bytes = ends_[socket].unconsumed;
  bytes.erase(0, IsBrokers(socket) ? broker_.Edit().OnBytes(PeerId{socket / 2}, bytes, now_, *this)
                                   : Acting(OwnerOf(socket)).OnReceived(now_, bytes, *this));
}

void MqttWorld::Shut(Socket socket, ClosedBy by) {
  ends_[socket] = {};
  monitor_.Closed(AtEnd(socket), socket, by);
  monitor_.OutputDiscarded(AtEnd(socket), socket, 0);  // Here, no close loses what was written.
  const Client client = OwnerOf(socket);
  if (IsBrokers(socket)) {
    OnBrokerLost(client);
    broker_.Edit().OnClosed(PeerId{socket / 2}, now_, *this);
  } else {
    parties_[client].socket = kNoSocket;
    Acting(client).OnTransportClosed(now_, by == ClosedBy::kParty ? Error::kNone : Error::kReset,
                                     *this);
  }
}

// Does what the event loop would after a machine returns.
void MqttWorld::Flush() {
  while (std::exchange(resumed_reading_, false)) {
    for (Socket socket = 1; socket < ends_.size(); socket += 2) {
      if (!ends_[socket].paused && !ends_[socket].unconsumed.empty()) Feed(socket);
    }
  }
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    const std::string bytes = std::exchange(ends_[socket].unsent, {});
    if (!bytes.empty()) monitor_.Wrote(AtEnd(socket), socket, bytes);
    if (ends_[socket ^ 1].open) ends_[socket ^ 1].unread += bytes;
    if (ends_[socket].closing) {
      Shut(socket, ClosedBy::kParty);
      return Flush();
    }
  }
}

Error MqttWorld::OpenTransport(std::string_view /*host*/, uint16_t /*port*/) {
  return Error::kNone;
}

bool MqttWorld::Send(std::string_view packet) {
  ends_.at(parties_[acting_].socket).unsent += packet;
  return true;
}

void MqttWorld::CloseTransport(bool flush) {
  End& end = ends_.at(parties_[acting_].socket);
  end.closing = true;
  if (!flush) end.unsent.clear();
}

void MqttWorld::OnStopped(const mqtt::Ending& /*ending*/) { monitor_.Stopped(At(acting_ + 1)); }

void MqttWorld::OnReport(const MessageReport& report) {
  Tell(monitor_, At(acting_ + 1), report);
  if (report.kind != MessageReport::kReceived) return;
  uint8_t& count = parties_[acting_].deliveries.at(report.message.payload.at(0) - '0');
  count = report.message.qos == 1 || count == 0 ? 1 : 2;
}

bool MqttWorld::Send(PeerId peer, std::string_view packet) {
  EndOf(peer).unsent += packet;
  return true;
}

void MqttWorld::Close(PeerId peer) { EndOf(peer).closing = true; }

void MqttWorld::SetReadingPaused(PeerId peer, bool paused) {
  EndOf(peer).paused = paused;
  resumed_reading_ |= !paused;
}

void MqttWorld::SetAcceptingPaused(mqtt::ListenerId /*listener*/, bool paused) {
  accepting_paused_ = paused;
}

void MqttWorld::OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                          mqtt::DropCause cause) {
  if (cause == mqtt::DropCause::kSessionEnded) return;  // The monitor judges that for itself.
  monitor_.MessageDropped(At(kBroker), client_id, ViewOf(outgoing),
                          cause == mqtt::DropCause::kQueueFull);
}

bool MqttWorld::quiet() const {
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    if (IsReadable(socket)) return false;
  }
  return true;
}

bool MqttWorld::IsReadingPaused() const { return std::ranges::any_of(ends_, &End::paused); }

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
  for (uint32_t party = 0; party <= clients(); ++party) monitor_.Settled({party, now_, verdicts});
}

void MqttWorld::Encode(explore::Encoder& out) const {
  EncodeAt(now_, out, breach() != nullptr, accepting_paused_, monitor_);
  broker_.Encode(now_, out);
  for (const Party& party : parties_) {
    party.machine.Encode(now_, out);
    out.Add(party.deliveries);
  }
  for (Socket socket = 0; socket < ends_.size(); ++socket) {
    const End& end = ends_[socket];
    if (end.open) out.Add(socket, end.paused, end.cut, end.unread, end.unconsumed);
  }
  out.Add(kNoSocket);
}

std::string MqttWorld::DescribeFirst(Socket reader, std::string_view packets) const {
  const mqtt::Decoded decoded =
      mqtt::Decode(packets, parties_[OwnerOf(reader)].version,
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
  facts.Add("accepting", accepting_paused_ ? "paused" : "");
  for (Client client = 0; client < clients(); ++client) {
    const std::string who = name(client);
    facts.Add(who, kPhases[static_cast<size_t>(machine(client).phase())]);
    facts.Add(who + "'s window", WindowText(machine(client).outbound()));
    if (const mqtt::Session* session = broker_->FindSession(machine(client).client_id()))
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
