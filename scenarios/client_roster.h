// Judges clients that are known only by their connections, such as a broker's bridges or the
// clients in a capture. A node may hold any number of them, so each is a party of its own.

#ifndef DEJANET_SCENARIOS_CLIENT_ROSTER_H_
#define DEJANET_SCENARIOS_CLIENT_ROSTER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/scenarios/mqtt_trace_judge.h"

namespace dejanet {

class ClientRoster final : private MqttTraceJudge::Renumbering {
 public:
  // What is known of a node between its connections.
  enum class Lives : uint8_t {
    kSeen,    // Its restarts are reported, so a client is followed by its id.
    kUnseen,  // Each connection may be the first of a new process.
  };

  ClientRoster(MqttTraceJudge::Environment& outer, const ClientPromise& promise, Lives lives)
      : Renumbering(outer), promise_(promise), lives_(lives) {
    promise_.reports_application_events = false;
  }

  // In place of OnEvent(), for the kConnect of a stream that is to be judged.
  void Admit(const TraceEvent& connect, std::string name);
  // Ignores what concerns none of its clients.
  void OnEvent(const TraceEvent& event);
  void OnFaultyFrame(const TraceEvent& event, const char* cause);
  void LoseSight(const TraceEvent& event);
  void MissedStart(const TraceEvent& event);
  // The node's process has begun anew.
  void Restarted(NodeIndex node);
  // Judges what the clients that are connected should have done by now.
  void CutOff();

 private:
  struct Client {
    NodeIndex node = kNoNode;
    NodeIndex broker = kNoNode;
    std::optional<std::string> id;
    bool connected = false;
  };
  struct Stream {
    TraceEvent connect;
    std::string name;
    NodeIndex client = kNoNode;  // From its first write on, which shows its id.
    bool admitted = false;
    bool tapped = false;
  };

  NodeIndex NodeOf(NodeIndex party) const override { return clients_[party].node; }
  Stream* StreamOf(const TraceEvent& event);
  void Enrol(Stream& stream, std::string_view first_bytes);
  NodeIndex PlaceFor(const Client& client);
  void Release(Stream& stream);
  void Pass(TraceEvent event, NodeIndex client);

  ClientPromise promise_;
  Lives lives_;
  MqttTraceJudge judge_{*this};
  std::vector<Client> clients_;
  std::vector<NodeIndex> free_clients_;
  std::vector<Stream> streams_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_CLIENT_ROSTER_H_
