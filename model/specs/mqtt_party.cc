#include "dejanet/model/specs/mqtt_party.h"

#include <chrono>
#include <optional>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/loader.h"
#include "dejanet/core/mqtt/session_records.h"
#include "dejanet/model/specs/judged.h"
#include "dejanet/model/specs/promises.h"

namespace dejanet::specs {
namespace {

using mqtt::PeerId;

// No step is ever late here.
constexpr Duration kSlack = std::chrono::milliseconds(1);

constexpr Rule kRecordsUnreadable{"records-unreadable", "",
                                  "A party can be rebuilt from the records that it wrote."};

template <class Restore>
void ReadBack(std::string_view records, Verdicts& verdicts, Restore restore) {
  while (!records.empty()) {
    const Record record = Record::Take(records);
    if (restore(record) != Error::kNone)
      return verdicts.Broken(kRecordsUnreadable, "type " + std::to_string(record.type()));
  }
}

}  // namespace

void MqttParty::Broken(const Rule& rule, std::string detail) {
  effects_.push_back(
      {.kind = Effect::kBroke, .text = std::string(rule.name), .detail = std::move(detail)});
}

void MqttParty::Write(uint32_t connection, Socket& socket) {
  if (socket.unsent.empty()) return;
  monitor_.Wrote(At(), connection, socket.unsent);
  effects_.push_back({Effect::kWrote, connection, std::exchange(socket.unsent, {})});
}

void MqttParty::NoteClosed(uint32_t connection, Socket& socket, ClosedBy by) {
  socket = {};
  monitor_.Closed(At(), connection, by);
  monitor_.OutputDiscarded(At(), connection, 0);  // Here, no close loses what was written.
  effects_.push_back({Effect::kClosed, connection});
}

BrokerParty::BrokerParty(const mqtt::BrokerSettings& settings)
    : MqttParty(settings.persistence),
      settings_(std::make_shared<mqtt::BrokerSettings>(settings)),
      machine_(settings, now_) {
  Promise();
}

void BrokerParty::Promise() {
  BrokerPromise promise = PromiseOf(*settings_);
  promise.slack = kSlack;
  monitor_.AddBroker(0, "broker", promise);
  monitor_.LimitsUpdated(At(), 0, LimitsOf(*settings_, mqtt::ListenersOf(*settings_).front()));
}

void BrokerParty::Update(const mqtt::BrokerSettings& settings) {
  settings_ = std::make_shared<mqtt::BrokerSettings>(settings);
  Promise();
  machine_.Update(settings, now_, *this);
}

void BrokerParty::Accept(uint32_t connection) {
  if (connection >= sockets_.size()) sockets_.resize(connection + 1);
  sockets_[connection].open = true;
  monitor_.Opened(At(), connection);
  machine_.OnAccept(mqtt::ListenerId{0}, PeerId{connection}, now_, *this);
}

void BrokerParty::Read(uint32_t connection, std::string_view packet) {
  if (packet.empty()) return Shut(connection, ClosedBy::kPeerOrNetwork);
  monitor_.Read(At(), connection, packet);
  sockets_[connection].unconsumed += packet;
  Feed(connection);
}

void BrokerParty::Feed(uint32_t connection) {
  std::string& bytes = sockets_[connection].unconsumed;
  bytes.erase(0, machine_.OnBytes(PeerId{connection}, bytes, now_, *this));
}

void BrokerParty::Shut(uint32_t connection, ClosedBy by) {
  NoteClosed(connection, sockets_[connection], by);
  machine_.OnClosed(PeerId{connection}, now_, *this);
}

void BrokerParty::PassTime(Duration duration) {
  Sleep(duration);
  if (machine_.deadline() <= now_) machine_.OnTime(now_, *this);
}

void BrokerParty::Commit() {
  Sync();
  machine_.BeginCommit();
  machine_.OnCommitted(now_, *this);
}

void BrokerParty::Crash() {
  DEJANET_CHECK(may_crash_);
  records_.Truncate(durable_size_);
  monitor_.Crashed(At());
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
    if (sockets_[connection].open) effects_.push_back({Effect::kClosed, connection});
    sockets_[connection] = {};
  }
  monitor_.Started(At());
  Promise();
  machine_ = mqtt::BrokerMachine(*settings_, now_);
  mqtt::BrokerLoader loader(machine_, {});
  ReadBack(records_.bytes(), *this, [&](Record record) { return loader.Restore(record); });
  loader.Finish(now_, *this);
}

Effects BrokerParty::Finish() {
  while (std::exchange(resumed_reading_, false)) {
    for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
      const Socket& socket = sockets_[connection];
      if (!socket.paused && !socket.unconsumed.empty()) Feed(connection);
    }
  }
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
    Write(connection, sockets_[connection]);
    if (!sockets_[connection].closing) continue;
    Shut(connection, ClosedBy::kParty);
    return Finish();
  }
  return std::exchange(effects_, {});
}

// Records count by what they would rebuild, so that their history does not multiply the states.
void BrokerParty::Encode(explore::Encoder& out) const {
  EncodeAt(now_, out, may_crash_, accepting_paused_, monitor_, machine_);
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
    const Socket& socket = sockets_[connection];
    if (socket.open) out.Add(connection, socket.paused, socket.unconsumed);
  }
  out.Add(UINT32_MAX);
  if (!may_crash_) return;
  for (const size_t size : {durable_size_, records_.bytes().size()}) {
    Judged verdicts;
    mqtt::BrokerMachine rebuilt(*settings_, now_);
    mqtt::BrokerLoader loader(rebuilt, {});
    ReadBack(records_.bytes().substr(0, size), verdicts,
             [&](Record record) { return loader.Restore(record); });
    EncodeAt(now_, out, rebuilt, verdicts.breach() != nullptr);
  }
}

bool BrokerParty::Send(PeerId peer, std::string_view packet) {
  SocketOf(peer).unsent += packet;
  return true;
}

void BrokerParty::SetReadingPaused(PeerId peer, bool paused) {
  SocketOf(peer).paused = paused;
  resumed_reading_ |= !paused;
}

void BrokerParty::SetAcceptingPaused(mqtt::ListenerId /*listener*/, bool paused) {
  accepting_paused_ = paused;
}

void BrokerParty::OnPacket(PeerId peer, const mqtt::Packet& /*packet*/, std::string_view bytes) {
  effects_.push_back({Effect::kHandled, static_cast<uint32_t>(peer), std::string(bytes)});
}

void BrokerParty::OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                            mqtt::DropCause cause) {
  if (cause == mqtt::DropCause::kSessionEnded) return;  // The monitor judges that for itself.
  monitor_.MessageDropped(At(), client_id, ViewOf(outgoing), cause == mqtt::DropCause::kQueueFull);
}

ClientParty::ClientParty(const char* name, const mqtt::ClientOptions& options,
                         Durability durability)
    : MqttParty(durability != Durability::kNone),
      name_(name),
      options_(std::make_shared<mqtt::ClientOptions>(options)),
      durable_(durability != Durability::kNone),
      machine_(Heap(), options) {
  monitor_.AddClient(0, name,
                     {.conduct = Conduct::kDejanet,
                      .durability = durability,
                      .window = WindowOf(options.window),
                      .backoff = CurveOf(options.backoff),
                      .slack = kSlack});
  monitor_.Stopped(At());
}

void ClientParty::Start() {
  monitor_.Started(At());
  DEJANET_CHECK(machine_.Start(now_) == Error::kNone);
}

void ClientParty::Stop() {
  monitor_.Stopped(At());
  machine_.Stop(now_, *this);
}

void ClientParty::Subscribe(std::string_view filter, mqtt::Qos qos) {
  DEJANET_CHECK(machine_.Subscribe(now_, filter, {qos}, *this) == Error::kNone);
}

void ClientParty::Publish(std::string_view topic, std::string_view payload, mqtt::Qos qos,
                          Duration expiry) {
  Offer({topic, payload, static_cast<uint8_t>(qos)}, [&] {
    return machine_.Publish(now_, topic, payload, {.qos = qos, .expiry = expiry}, *this);
  });
}

void ClientParty::Attempt() {
  monitor_.AttemptStarted(At());
  machine_.OnTime(now_, *this);
}

void ClientParty::Connect() {
  Attempt();
  socket_.open = true;
  monitor_.Opened(At(), 0);
  machine_.OnTransportOpen(now_, *this);
}

void ClientParty::FailToConnect() {
  Attempt();
  monitor_.AttemptFailed(At());
  machine_.OnTransportClosed(now_, Error::kRefused, *this);
}

void ClientParty::Read(std::string_view packet) {
  if (packet.empty()) return Shut(ClosedBy::kPeerOrNetwork);
  monitor_.Read(At(), 0, packet);
  std::string& bytes = socket_.unconsumed += packet;
  bytes.erase(0, machine_.OnReceived(now_, bytes, *this));
}

void ClientParty::Shut(ClosedBy by) {
  NoteClosed(0, socket_, by);
  machine_.OnTransportClosed(now_, by == ClosedBy::kParty ? Error::kNone : Error::kReset, *this);
}

void ClientParty::PassTime(Duration duration) {
  Sleep(duration);
  if (socket_.open) machine_.OnTime(now_, *this);
}

// A client that has put off its attempt can only have been asleep.
void ClientParty::ExcuseLateAttempt() {
  if (machine_.phase() == mqtt::ClientMachine::Phase::kWaiting && machine_.deadline() < now_)
    monitor_.Stalled(At());
}

void ClientParty::Crash() {
  DEJANET_CHECK(may_crash_);
  machine_ = Rebuilt(*this);
  monitor_.Crashed(At());
  if (socket_.open) effects_.push_back({Effect::kClosed});
  socket_ = {};
  Start();
}

mqtt::ClientMachine ClientParty::Rebuilt(Verdicts& verdicts) const {
  mqtt::ClientMachine machine(Heap(), *options_);
  mqtt::SessionReader reader(Heap(), {});
  ReadBack(records_.bytes(), verdicts,
           [&](Record record) { return machine.Restore(record, reader); });
  DEJANET_CHECK(machine.FinishRestoring() == Error::kNone);
  return machine;
}

Effects ClientParty::Finish() {
  Write(0, socket_);
  if (socket_.closing) Shut(ClosedBy::kParty);
  return std::exchange(effects_, {});
}

void ClientParty::Encode(explore::Encoder& out) const {
  EncodeAt(now_, out, may_crash_, monitor_, machine_);
  out.Add(socket_.open, socket_.unconsumed, deliveries_);
  if (!may_crash_) return;
  Judged verdicts;
  const mqtt::ClientMachine rebuilt = Rebuilt(verdicts);
  EncodeAt(now_, out, rebuilt, verdicts.breach() != nullptr);
}

Error ClientParty::OpenTransport(std::string_view /*host*/, uint16_t /*port*/) {
  return Error::kNone;
}

bool ClientParty::Send(std::string_view packet) {
  DEJANET_CHECK(socket_.open);
  socket_.unsent += packet;
  return true;
}

void ClientParty::CloseTransport(bool flush) {
  DEJANET_CHECK(socket_.open);
  socket_.closing = true;
  if (!flush) socket_.unsent.clear();
}

mqtt::SessionWriter* ClientParty::Log() {
  if (!durable_) return nullptr;
  struct Writer final : mqtt::SessionWriter {
    using SessionWriter::SessionWriter;
  };
  // It serves one call and cannot be copied, so it is no part of the state.
  thread_local std::optional<Writer> writer;
  return &writer.emplace(records_, Duration());
}

void ClientParty::OnDisconnected(const mqtt::Ending& ending) {
  effects_.push_back({.kind = Effect::kDisconnected, .ending = ending});
}

void ClientParty::OnReport(const MessageReport& report) {
  Tell(monitor_, At(), report);
  if (report.kind != MessageReport::kReceived) return;
  uint8_t& count = deliveries_.at(report.message.payload.at(0) - '0');
  count = report.message.qos == 1 || count == 0 ? 1 : 2;
}

}  // namespace dejanet::specs
