#include "dejanet/scenarios/capture/judge.h"

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/capture/findings.h"
#include "dejanet/scenarios/capture/streams.h"
#include "dejanet/scenarios/capture/tls_reader.h"
#include "dejanet/scenarios/client_roster.h"
#include "dejanet/scenarios/mqtt_census.h"
#include "dejanet/scenarios/mqtt_protocol.h"
#include "dejanet/scenarios/websocket_tap.h"

namespace dejanet::capture {
namespace {

using Kind = TraceEvent::Kind;

std::string Encoded(const mqtt::Packet& packet, mqtt::Version version) {
  Buffer bytes(Heap());
  DEJANET_CHECK(Encode(packet, version, bytes) == Error::kNone);
  return std::string(bytes.view());
}

// Turns what the streams tell into the trace events of both ends, and has those judged.
class Referee final : private WebSocketTap::Sink {
 public:
  Referee(const Options& options, const Survey& survey, Report& report)
      : options_(&options),
        survey_(&survey),
        keys_(ReadKeyLog(options.key_log)),
        findings_(report, names_, options.promise.has_value()),
        promise_(options.promise.value_or(BrokerPromise{.max_keepalive = Duration::zero()})),
        clients_(findings_, {.slack = 2 * kLongestAckDelay}, ClientRoster::Lives::kUnseen) {
    promise_.slack += kLongestAckDelay;
  }

  void Take(const StreamEvent& event, const Endpoint& client, const Endpoint& broker) {
    using enum StreamEvent::Kind;
    findings_.MoveTo(event.time, event.frame);
    if (event.stream >= connections_.size()) connections_.resize(event.stream + size_t{1});
    Connection& connection = connections_[event.stream];
    if (event.kind == kOpened || event.kind == kJoined) return Open(event, client, broker);
    if (event.kind == kGap)
      return LoseSight(event.stream, "a connection, from where segments are missing");
    if (event.kind == kOver) return Close(event.stream);
    if (!connection.open) return;
    if (event.kind == kFinished) return Finish(event.stream, event.client);
    if (event.kind == kSawEnd) return SeeEnd(event.stream, event.client);
    if (!connection.out_of_sight) PassBytes(event);
  }

  // Only what was overdue when the capture ended is missed.
  void JudgeEnd(Coverage& coverage) {
    for (const auto& [endpoint, node] : broker_nodes_) brokers_.CutOff(node);
    clients_.CutOff();
    Coverage census;
    census_.Report(census, /*had_faults=*/true);
    coverage.counts = census.counts;
  }

 private:
  struct End {
    bool finished = false;
    bool saw_end = false;
    std::unique_ptr<TlsReader> tls;
  };
  struct Connection {
    NodeIndex client = kNoNode;
    NodeIndex broker = kNoNode;
    std::array<End, 2> ends;  // The broker's, and the client's.
    bool open = false;
    bool has_bytes = false;
    bool out_of_sight = false;
  };

  NodeIndex AddNode(std::string name) {
    if (options_->observer != nullptr) options_->observer->OnNode(name);
    names_.push_back(std::move(name));
    return static_cast<NodeIndex>(names_.size() - 1);
  }

  NodeIndex BrokerAt(const Endpoint& endpoint) {
    const auto [found, is_new] = broker_nodes_.try_emplace(endpoint);
    if (!is_new) return found->second;
    const NodeIndex node = found->second = AddNode(endpoint.Text());
    brokers_.AddBroker(node, names_[node], promise_, {endpoint.port});
    for (const auto& [other, other_node] : broker_nodes_) {
      if (other.ip != endpoint.ip || other_node == node) continue;
      for (const NodeIndex each : {node, other_node}) findings_.NoteSibling(names_[each]);
    }
    // It may have other listeners, and sessions from before the capture.
    brokers_.monitor().ExpectOtherSources(brokers_.At(node, findings_.now()));
    brokers_.monitor().Crashed(brokers_.At(node, findings_.now()));
    return node;
  }

  NodeIndex HostAt(Endpoint endpoint) {
    endpoint.port = 0;
    const auto [found, is_new] = host_nodes_.try_emplace(endpoint);
    if (is_new) found->second = AddNode(endpoint.HostText());
    return found->second;
  }

  TraceEvent At(uint32_t stream, bool client, Kind kind, std::string_view bytes = {}) const {
    const Connection& connection = connections_[stream];
    return {.kind = kind,
            .initiator = client,
            .node = client ? connection.client : connection.broker,
            .peer = client ? connection.broker : connection.client,
            .stream = stream,
            .bytes = bytes};
  }

  void Open(const StreamEvent& event, const Endpoint& client, const Endpoint& broker) {
    const uint32_t stream = event.stream;
    Connection& connection = connections_[stream];
    const bool has_gap = connection.out_of_sight;
    const bool has_past = broker_nodes_.contains(broker);
    connection = {.client = HostAt(client), .broker = BrokerAt(broker), .open = true};
    if (survey_->MayHaveRestarted(broker, event.frame)) {
      brokers_.monitor().Crashed(brokers_.At(connection.broker, findings_.now()));
      if (has_past && options_->promise &&
          promise_.durability != Durability::kBeforeAcknowledging) {
        findings_.Doubt(names_[connection.broker],
                        "what it held while it had no connection, since it may have restarted");
      }
    }
    for (const bool at_client : {true, false}) {
      TraceEvent opening = At(stream, at_client, at_client ? Kind::kConnect : Kind::kAccept,
                              names_[connection.broker]);
      opening.value = broker.port;
      Show(opening);
      if (at_client && options_->judges_clients) clients_.Admit(opening, client.Text());
      if (!at_client) brokers_.OnEvent(opening);
      census_.OnOpening(opening, /*judged=*/true);
      websockets_.OnOpening(opening, /*judged=*/true);
    }
    if (has_gap) return LoseSight(stream, "a connection, from where segments are missing");
    if (event.kind == StreamEvent::Kind::kJoined)
      Join(stream, client, survey_->VersionOf(std::minmax(client, broker)));
  }

  // A made-up greeting resumes a session of which nothing is known.
  void Join(uint32_t stream, const Endpoint& client, std::optional<mqtt::Version> version) {
    if (!version)
      return LoseSight(stream, "a connection that began before the capture, and shows no version");
    findings_.Doubt(names_[connections_[stream].broker],
                    "what a connection did before the capture");
    Buffer storage(Heap());
    mqtt::PropertyWriter properties(storage);
    properties.Add(mqtt::PropertyId::kTopicAliasMaximum, UINT16_MAX);
    const std::string id = "at " + client.Text();
    const std::string connect = Encoded(mqtt::Connect{.version = *version,
                                                      .clean_start = false,
                                                      .keepalive = 0,
                                                      .client_id = id,
                                                      .properties = properties.properties()},
                                        *version);
    const std::string connack = Encoded(
        mqtt::Connack{.session_present = true, .properties = properties.properties()}, *version);
    Unwrap(At(stream, true, Kind::kWrite, connect));
    Unwrap(At(stream, false, Kind::kRead, connect));
    Unwrap(At(stream, false, Kind::kWrite, connack));
    Unwrap(At(stream, true, Kind::kRead, connack));
    connections_[stream].has_bytes = true;
    brokers_.MissedStart(At(stream, false, Kind::kNote));
    clients_.MissedStart(At(stream, true, Kind::kNote));
  }

  void PassBytes(const StreamEvent& event) {
    constexpr char kTlsHandshake = 22;
    Connection& connection = connections_[event.stream];
    const bool written = event.kind == StreamEvent::Kind::kWritten;
    if (!std::exchange(connection.has_bytes, true) && event.bytes.front() == kTlsHandshake) {
      // Each end reads some time after the other writes, so each has a reader of its own.
      for (End& end : connection.ends) end.tls = std::make_unique<TlsReader>(keys_);
    }
    End& end = connection.ends[event.client];
    // It has only ended its stream, but nothing that it reads now is its duty.
    if (end.finished) return;
    const Kind kind = written ? Kind::kWrite : Kind::kRead;
    if (end.tls == nullptr) return Unwrap(At(event.stream, event.client, kind, event.bytes));
    const bool from_client = written == event.client;
    const std::string plain = end.tls->Feed(from_client, event.bytes);
    if (!plain.empty()) Unwrap(At(event.stream, event.client, kind, plain));
    if (!end.tls->trouble().empty()) {
      return LoseSight(event.stream, "a connection in TLS, as " + std::string(end.tls->trouble()));
    }
    if (!written && end.tls->has_ended(from_client)) SeeEnd(event.stream, event.client);
  }

  void SeeEnd(uint32_t stream, bool client) {
    End& end = connections_[stream].ends[client];
    if (!end.finished && !std::exchange(end.saw_end, true)) Pass(At(stream, client, Kind::kBroken));
  }

  void Finish(uint32_t stream, bool client) {
    if (std::exchange(connections_[stream].ends[client].finished, true)) return;
    const TraceEvent close = At(stream, client, Kind::kClose);
    Show(close);
    Pass(close);
  }

  void Close(uint32_t stream) {
    Connection& connection = connections_[stream];
    for (const bool client : {false, true}) {
      if (!connection.open || connection.ends[client].finished) continue;
      // A reset need not reach it, so it may not close for a long time.
      if (!client) brokers_.LoseSight(At(stream, client, Kind::kNote));
      SeeEnd(stream, client);
      Finish(stream, client);
    }
    connection = {};
  }

  void LoseSight(uint32_t stream, const std::string& what) {
    Connection& connection = connections_[stream];
    if (std::exchange(connection.out_of_sight, true) || !connection.open) return;
    findings_.Doubt(names_[connection.broker], what);
    brokers_.LoseSight(At(stream, false, Kind::kNote));
    clients_.LoseSight(At(stream, true, Kind::kNote));
  }

  void Show(const TraceEvent& event) const {
    if (options_->observer != nullptr) options_->observer->OnTrace(findings_.now(), event);
  }

  void Unwrap(const TraceEvent& event) {
    Show(event);
    if (websockets_.Claims(event)) return websockets_.Unwrap(event, *this);
    Pass(event);
  }

  void Pass(const TraceEvent& event) override {
    census_.OnEvent(event);
    if (event.initiator) return clients_.OnEvent(event);
    brokers_.OnEvent(event);
  }
  void PassFault(const TraceEvent& event, const char* cause) override {
    if (event.initiator) return clients_.OnFaultyFrame(event, cause);
    brokers_.OnFaultyFrame(event, cause);
  }
  void GiveUp(const TraceEvent& event) override {
    LoseSight(event.stream, "a connection in WebSocket that cannot be read");
  }

  const Options* options_;
  const Survey* survey_;
  KeyLog keys_;
  std::vector<std::string> names_;  // By node.
  Findings findings_;
  BrokerPromise promise_;
  MqttTraceJudge brokers_{findings_};
  ClientRoster clients_;
  MqttCensus census_;
  WebSocketTap websockets_;
  std::map<Endpoint, NodeIndex> broker_nodes_;
  std::map<Endpoint, NodeIndex> host_nodes_;
  std::vector<Connection> connections_;  // By stream.
};

}  // namespace

absl::StatusOr<Report> Judge(const std::string& path, const Options& options) {
  RegisterMqtt();
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    return absl::InvalidArgumentError(path + ": a capture is read twice, so it must be a file");
  }
  Survey survey(options.ports);
  absl::StatusOr<FileSummary> file =
      ReadSegments(path, [&](const Segment& each) { survey.Take(each); });
  if (!file.ok()) return file.status();
  survey.Finish();

  Report report{.frames = file->frames};
  Referee referee(options, survey, report);
  Streams streams(survey, std::bind_front(&Referee::Take, &referee));
  const absl::StatusOr<FileSummary> again = ReadSegments(path, [&](const Segment& each) {
    // It may still be growing.
    if (each.frame > report.frames) return;
    report.length = each.time.time_since_epoch();
    streams.Take(each);
  });
  if (!again.ok()) return again.status();
  streams.Finish();
  referee.JudgeEnd(report.coverage);
  if (!file->damage.empty()) {
    ++report.coverage.not_judged[{
        "what follows frame " + WithCommas(file->frames) + " (" + file->damage + ")", ""}];
  }
  return report;
}

}  // namespace dejanet::capture
