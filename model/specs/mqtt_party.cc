#include "dejanet/model/specs/mqtt_party.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/loader.h"
#include "dejanet/core/mqtt/session_records.h"

namespace dejanet::specs {
namespace {

using mqtt::PeerId;
using observed::Event;
using observed::Traffic;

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

std::string_view FirstPacket(std::string_view packets) {
  const auto size_from = [header = packets.substr(0, 5)](mqtt::Sender sender) {
    return mqtt::Decode(header, mqtt::Version::k5, sender).size;
  };
  const size_t size = std::max(size_from(mqtt::Sender::kClient), size_from(mqtt::Sender::kServer));
  return size == 0 ? packets : packets.substr(0, size);  // What is malformed is read in one piece.
}

}  // namespace

void MqttParty::Sleep(Duration duration) {
  now_ += duration;
  Note(duration);
}

void MqttParty::Open(uint32_t connection, Socket& socket) {
  socket.open = true;
  Note(Traffic{Traffic::kOpened, connection});
}

void MqttParty::Receive(uint32_t connection, Socket& socket, const std::string& packet) {
  Note(Traffic{Traffic::kRead, connection, packet});
  socket.unconsumed += packet;
}

void MqttParty::Write(uint32_t connection, Socket& socket) {
  if (socket.unsent.empty()) return;
  for (std::string_view rest = socket.unsent; !rest.empty();) {
    const std::string_view packet = FirstPacket(rest);
    effects_.push_back({Effect::kWrote, connection, BytesOf(*parts_, packet)});
    rest.remove_prefix(packet.size());
  }
  Note(Traffic{Traffic::kWrote, connection, std::exchange(socket.unsent, {})});
}

void MqttParty::NoteClosed(uint32_t connection, Socket& socket, ClosedBy by) {
  socket = {};
  Note(Traffic{by == ClosedBy::kParty ? Traffic::kClosedByParty : Traffic::kClosedByPeer,
               connection});
  effects_.push_back({Effect::kClosed, connection});
}

Outcome MqttParty::TakeOutcome() {
  return {parts_->Add("observations", std::exchange(observations_, {})),
          std::exchange(effects_, {}), std::exchange(verdicts_, {})};
}

BrokerParty::BrokerParty(explore::PartStore& parts, SettingsList all, size_t settings)
    : MqttParty(parts, all->at(settings).persistence),
      all_settings_(std::move(all)),
      settings_(settings),
      machine_(this->settings(), now_) {}

void BrokerParty::Update(size_t settings) {
  settings_ = settings;
  Note(observed::Configured{settings_});
  machine_.Update(this->settings(), now_, *this);
}

void BrokerParty::Accept(uint32_t connection) {
  DEJANET_CHECK(connection < 64);  // For BrokerStatus::paused.
  if (connection >= sockets_.size()) sockets_.resize(connection + 1);
  Open(connection, sockets_[connection]);
  machine_.OnAccept(mqtt::ListenerId{0}, PeerId{connection}, now_, *this);
}

void BrokerParty::Read(uint32_t connection, Bytes packet) {
  Receive(connection, sockets_[connection], *packet);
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
  Note(Event::kCrashed);
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
    if (sockets_[connection].open) effects_.push_back({Effect::kClosed, connection});
    sockets_[connection] = {};
  }
  Note(Event::kStarted);
  Start();
  machine_ = mqtt::BrokerMachine(settings(), now_);
  mqtt::BrokerLoader loader(machine_, {});
  ReadBack(records_.bytes(), verdicts_, [&](Record record) { return loader.Restore(record); });
  loader.Finish(now_, *this);
}

BrokerOutcome BrokerParty::Finish() {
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
  BrokerStatus status{.wait = Until(machine_.deadline()),
                      .accepting_paused = accepting_paused_,
                      .wants_commit = machine_.wants_commit()};
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection)
    status.paused |= uint64_t{sockets_[connection].paused} << connection;
  return {TakeOutcome(), status};
}

// Records count by what they would rebuild, so that their history does not multiply the states.
void BrokerParty::Encode(explore::Encoder& out) const {
  EncodeAt(now_, out, settings_, may_crash_, accepting_paused_, machine_);
  for (uint32_t connection = 0; connection < sockets_.size(); ++connection) {
    const Socket& socket = sockets_[connection];
    if (socket.open) out.Add(connection, socket.paused, socket.unconsumed);
  }
  out.Add(UINT32_MAX);
  if (!may_crash_) return;
  for (const size_t size : {durable_size_, records_.bytes().size()}) {
    Judged verdicts;
    mqtt::BrokerMachine rebuilt(settings(), now_);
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
  effects_.push_back({Effect::kHandled, static_cast<uint32_t>(peer), BytesOf(*parts_, bytes)});
}

void BrokerParty::OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                            mqtt::DropCause cause) {
  if (cause == mqtt::DropCause::kSessionEnded) return;  // The monitor judges that for itself.
  Note(observed::Dropped{std::string(client_id), observed::Message(ViewOf(outgoing)),
                         cause == mqtt::DropCause::kQueueFull});
}

ClientParty::ClientParty(explore::PartStore& parts, const char* name,
                         const mqtt::ClientOptions& options, bool durable)
    : MqttParty(parts, durable),
      name_(name),
      options_(std::make_shared<mqtt::ClientOptions>(options)),
      durable_(durable),
      machine_(Heap(), options) {}

void ClientParty::Start() {
  Note(Event::kStarted);
  DEJANET_CHECK(machine_.Start(now_) == Error::kNone);
}

void ClientParty::Stop() {
  Note(Event::kStopped);
  machine_.Stop(now_, *this);
}

void ClientParty::Subscribe(Bytes filter, mqtt::Qos qos) {
  DEJANET_CHECK(machine_.Subscribe(now_, *filter, {qos}, *this) == Error::kNone);
}

void ClientParty::Publish(Bytes topic, Bytes payload, mqtt::Qos qos, Duration expiry) {
  Offer({*topic, *payload, static_cast<uint8_t>(qos)}, [&] {
    return machine_.Publish(now_, *topic, *payload, {.qos = qos, .expiry = expiry}, *this);
  });
}

void ClientParty::Attempt() {
  Note(Event::kAttemptStarted);
  machine_.OnTime(now_, *this);
}

void ClientParty::Connect() {
  Attempt();
  Open(0, socket_);
  machine_.OnTransportOpen(now_, *this);
}

void ClientParty::FailToConnect() {
  Attempt();
  Note(Event::kAttemptFailed);
  machine_.OnTransportClosed(now_, Error::kRefused, *this);
}

void ClientParty::Read(Bytes packet) {
  Receive(0, socket_, *packet);
  socket_.unconsumed.erase(0, machine_.OnReceived(now_, socket_.unconsumed, *this));
}

void ClientParty::Shut(ClosedBy by) {
  NoteClosed(0, socket_, by);
  machine_.OnTransportClosed(now_, by == ClosedBy::kParty ? Error::kNone : Error::kReset, *this);
}

void ClientParty::PassTime(Duration duration) {
  Sleep(duration);
  if (socket_.open) machine_.OnTime(now_, *this);
}

void ClientParty::Oversleep(Duration duration) {
  Sleep(duration);
  if (machine_.phase() == mqtt::ClientMachine::Phase::kWaiting && machine_.deadline() < now_)
    Note(Event::kStalled);
}

void ClientParty::Crash() {
  DEJANET_CHECK(may_crash_);
  machine_ = Rebuilt(verdicts_);
  Note(Event::kCrashed);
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

Outcome ClientParty::Finish() {
  Write(0, socket_);
  if (socket_.closing) Shut(ClosedBy::kParty);
  return TakeOutcome();
}

void ClientParty::Encode(explore::Encoder& out) const {
  EncodeAt(now_, out, may_crash_, machine_);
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
  Note(observed::Reported{report.kind, observed::Message(report.message)});
  if (report.kind != MessageReport::kReceived) return;
  uint8_t& count = deliveries_.at(report.message.payload.at(0) - '0');
  count = report.message.qos == 1 || count == 0 ? 1 : 2;
}

}  // namespace dejanet::specs
