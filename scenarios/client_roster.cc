#include "dejanet/scenarios/client_roster.h"

#include <utility>
#include <variant>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;

struct Greeting {
  std::string client_id;
  bool clean_start;
};

std::optional<Greeting> GreetingIn(std::string_view bytes) {
  std::string packet(bytes.substr(0, 1 << 20));
  // A bridge sets the high bit of the protocol level.
  if (const size_t name = packet.find("MQTT"); name < 8 && name + 4 < packet.size()) {
    packet[name + 4] &= 0x7F;
  }
  const mqtt::Decoded decoded = mqtt::Decode(packet, mqtt::Version::k5, mqtt::Sender::kClient);
  const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
  if (!decoded.complete || connect == nullptr) return std::nullopt;
  return Greeting{std::string(connect->client_id), connect->clean_start};
}

}  // namespace

void ClientRoster::Admit(const TraceEvent& connect, std::string name) {
  if (connect.stream >= streams_.size()) streams_.resize(connect.stream + size_t{1});
  streams_[connect.stream] = {.connect = connect, .name = std::move(name), .admitted = true};
  streams_[connect.stream].connect.bytes = {};
}

ClientRoster::Stream* ClientRoster::StreamOf(const TraceEvent& event) {
  const bool admitted =
      event.initiator && event.stream < streams_.size() && streams_[event.stream].admitted;
  return admitted ? &streams_[event.stream] : nullptr;
}

void ClientRoster::OnEvent(const TraceEvent& event) {
  if (event.peer == kNoNode) {
    const bool of_life = event.kind == Kind::kCrash || event.kind == Kind::kStall ||
                         event.kind == Kind::kClockStep || event.kind == Kind::kFault;
    for (NodeIndex client = 0; of_life && client < clients_.size(); ++client) {
      if (clients_[client].node == event.node) Pass(event, client);
    }
    return;
  }
  Stream* stream = StreamOf(event);
  if (stream == nullptr) return;
  if (stream->client == kNoNode) {
    stream->tapped |= event.kind == Kind::kTapped;
    const Kind first_write = stream->tapped ? Kind::kPlainWrite : Kind::kWrite;
    if (event.kind == first_write && !event.bytes.empty()) Enrol(*stream, event.bytes);
  }
  if (stream->client != kNoNode) Pass(event, stream->client);
  if (event.kind == Kind::kClose) Release(*stream);
}

void ClientRoster::OnFaultyFrame(const TraceEvent& event, const char* cause) {
  Stream* stream = StreamOf(event);
  if (stream == nullptr) return;
  if (stream->client == kNoNode) Enrol(*stream, "");
  TraceEvent own = event;
  own.node = stream->client;
  judge_.OnFaultyFrame(own, cause);
}

void ClientRoster::LoseSight(const TraceEvent& event) {
  const Stream* stream = StreamOf(event);
  if (stream == nullptr || stream->client == kNoNode) return;
  judge_.LoseSight({.initiator = true, .node = stream->client, .stream = event.stream});
}

void ClientRoster::MissedStart(const TraceEvent& event) {
  const Stream* stream = StreamOf(event);
  if (stream == nullptr || stream->client == kNoNode) return;
  judge_.MissedStart({.initiator = true, .node = stream->client, .stream = event.stream});
}

void ClientRoster::Enrol(Stream& stream, std::string_view first_bytes) {
  const std::optional<Greeting> greeting = GreetingIn(first_bytes);
  Client client{.node = stream.connect.node, .broker = stream.connect.peer, .connected = true};
  if (greeting && lives_ == Lives::kSeen) client.id = greeting->client_id;
  const NodeIndex party = stream.client = PlaceFor(client);
  const bool past_unknown = !client.id && !(greeting && greeting->clean_start);
  clients_[party] = std::move(client);
  judge_.AddClient(party, stream.name, promise_, static_cast<uint16_t>(stream.connect.value));
  Pass(stream.connect, party);
  if (past_unknown) judge_.monitor().Crashed(judge_.At(party, ClockOf(party)));
  Pass(Like(stream.connect, Kind::kConnected), party);
  if (stream.tapped) Pass(Like(stream.connect, Kind::kTapped), party);
}

NodeIndex ClientRoster::PlaceFor(const Client& client) {
  for (NodeIndex known = 0; client.id && known < clients_.size(); ++known) {
    const Client& other = clients_[known];
    if (other.node == client.node && other.broker == client.broker && other.id == client.id &&
        !other.connected) {
      return known;
    }
  }
  if (free_clients_.empty()) {
    free_clients_.push_back(static_cast<NodeIndex>(clients_.size()));
    clients_.emplace_back();
  }
  const NodeIndex place = free_clients_.back();
  free_clients_.pop_back();
  return place;
}

void ClientRoster::Release(Stream& stream) {
  stream.admitted = false;
  if (stream.client == kNoNode) return;
  Client& client = clients_[stream.client];
  client.connected = false;
  if (client.id) return;
  judge_.RemoveClient(stream.client);
  free_clients_.push_back(stream.client);
  client = {};
}

void ClientRoster::Pass(TraceEvent event, NodeIndex client) {
  event.node = client;
  judge_.OnEvent(event);
}

void ClientRoster::Restarted(NodeIndex node) { OnEvent({.kind = Kind::kCrash, .node = node}); }

void ClientRoster::CutOff() {
  for (NodeIndex client = 0; client < clients_.size(); ++client) {
    if (clients_[client].connected) judge_.CutOff(client);
  }
}

}  // namespace dejanet
