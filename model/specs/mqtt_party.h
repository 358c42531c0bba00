// The real broker or a real client, with its clock, its ends of the connections and what it has
// stored, as one part of a state (explore/part.h). It knows nothing of other parties: a call
// changes it alone, and Finish() returns all that its monitor and the world can see of that.
//
// Each has a clock of its own, which is no part of its encoding. So between parties, only
// durations have a meaning.

#ifndef DEJANET_MODEL_SPECS_MQTT_PARTY_H_
#define DEJANET_MODEL_SPECS_MQTT_PARTY_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/part.h"
#include "dejanet/model/specs/judged.h"
#include "dejanet/model/specs/party_monitor.h"
#include "dejanet/model/specs/reporter.h"

namespace dejanet::specs {

using Bytes = explore::Part<std::string>;

inline Bytes BytesOf(explore::PartStore& parts, std::string_view bytes) {
  return parts.Add("bytes", std::string(bytes));
}

struct Effect {
  enum Kind : uint8_t {
    kWrote,         // The `packet`.
    kClosed,        // Its end of the connection.
    kHandled,       // The broker has dealt with the `packet`.
    kDisconnected,  // A client has told its application of `ending`.
  };

  void Encode(explore::Encoder& out) const {
    out.Add(kind, connection, ending.cause, ending.reason);
    if (packet) out.Add(*packet);
  }

  Kind kind;
  uint32_t connection = 0;  // At the broker. A client has one at most.
  std::optional<Bytes> packet;
  mqtt::Ending ending;
};

// Of one call.
struct Outcome {
  void Encode(explore::Encoder& out) const { out.Add(observations, effects, verdicts); }

  explore::Part<Observations> observations;
  std::vector<Effect> effects;
  Judged verdicts;  // On its records.
};

class MqttParty {
 public:
  // Nothing else happens meanwhile, not even what falls due.
  void Sleep(Duration duration);
  // It will never crash again, so its records no longer tell it from others.
  void DiscardRecords() { may_crash_ = false; }

 protected:
  class Tape final : public RecordSink {
   public:
    std::string_view bytes() const { return bytes_; }
    void Truncate(size_t size) { bytes_.resize(size); }

   private:
    void Put(std::string_view bytes) override { bytes_ += bytes; }
    std::string bytes_;
  };

  struct Socket {
    bool open = false;
    bool closing = false;
    bool paused = false;
    std::string unsent;      // Empty between calls.
    std::string unconsumed;  // Read, but left by the machine.
  };

  MqttParty(explore::PartStore& parts, bool durable) : parts_(&parts), may_crash_(durable) {}

  Duration Until(Time deadline) const { return deadline == kNever ? kForever : deadline - now_; }
  void Note(auto observation) { observations_.emplace_back(std::move(observation)); }
  void Open(uint32_t connection, Socket& socket);
  void Receive(uint32_t connection, Socket& socket, const std::string& packet);
  void Write(uint32_t connection, Socket& socket);
  void NoteClosed(uint32_t connection, Socket& socket, ClosedBy by);
  Outcome TakeOutcome();

  explore::PartStore* parts_;
  Time now_;
  Tape records_;
  bool may_crash_;
  // Empty between calls.
  Observations observations_;
  std::vector<Effect> effects_;
  Judged verdicts_;
};

// What every step asks of the broker. With this at hand, few of its values need to be kept.
struct BrokerStatus {
  void Encode(explore::Encoder& out) const {
    out.Add(wait, paused, accepting_paused, wants_commit);
  }

  Duration wait{};      // Until its deadline.
  uint64_t paused = 0;  // A bit for each connection that it does not read.
  bool accepting_paused = false;
  bool wants_commit = false;
};

struct BrokerOutcome : Outcome {
  void Encode(explore::Encoder& out) const {
    Outcome::Encode(out);
    out.Add(status);
  }

  BrokerStatus status;
};

class BrokerParty final : public MqttParty, private mqtt::BrokerSink {
 public:
  BrokerParty(explore::PartStore& parts, SettingsList all, size_t settings);

  // The first call.
  void Start() { Note(observed::Configured{settings_}); }
  void Update(size_t settings);
  void Accept(uint32_t connection);
  void Read(uint32_t connection, Bytes packet);
  void ReadEnd(uint32_t connection) { Shut(connection, ClosedBy::kPeerOrNetwork); }
  void PassTime(Duration duration);
  // With `persistence`. The records so far reach the disk; the second also tells the machine.
  void Sync() { durable_size_ = records_.bytes().size(); }
  void Commit();
  // It starts again at once, from the records that have reached the disk.
  void Crash();
  // Does what the event loop would after the machine returns.
  BrokerOutcome Finish();

  const mqtt::BrokerMachine& machine() const { return machine_; }
  void Encode(explore::Encoder& out) const;

 private:
  const mqtt::BrokerSettings& settings() const { return all_settings_->at(settings_); }
  void Feed(uint32_t connection);
  void Shut(uint32_t connection, ClosedBy by);
  Socket& SocketOf(mqtt::PeerId peer) { return sockets_[static_cast<size_t>(peer)]; }

  bool Send(mqtt::PeerId peer, std::string_view packet) override;
  void Close(mqtt::PeerId peer) override { SocketOf(peer).closing = true; }
  void SetReadingPaused(mqtt::PeerId peer, bool paused) override;
  void SetAcceptingPaused(mqtt::ListenerId listener, bool paused) override;
  void OnPacket(mqtt::PeerId peer, const mqtt::Packet& packet, std::string_view bytes) override;
  void OnDropped(std::string_view client_id, const mqtt::Outgoing& outgoing,
                 mqtt::DropCause cause) override;
  RecordSink& Records() override { return records_; }

  SettingsList all_settings_;
  size_t settings_;
  mqtt::BrokerMachine machine_;
  std::vector<Socket> sockets_;  // By connection, which is also the machine's peer.
  size_t durable_size_ = 0;
  bool accepting_paused_ = false;
  bool resumed_reading_ = false;  // False between calls.
};

// A durable client's call is one transaction, as ClientJournal makes it.
class ClientParty final : public MqttParty, private Reporter<mqtt::ClientSink> {
 public:
  // The name must outlive the party, and so must a durable client's options' views.
  ClientParty(explore::PartStore& parts, const char* name, const mqtt::ClientOptions& options,
              bool durable);

  // What the next call draws for its jitter.
  void set_entropy(uint32_t entropy) { entropy_ = entropy; }

  void Start();
  void Stop();
  void Subscribe(Bytes filter, mqtt::Qos qos);
  // A payload begins with a digit, by which its deliveries are counted.
  void Publish(Bytes topic, Bytes payload, mqtt::Qos qos, Duration expiry);
  // These two are for an attempt that is due.
  void Connect();
  void FailToConnect();
  void Read(Bytes packet);
  void ReadEnd() { Shut(ClosedBy::kPeerOrNetwork); }
  // Without a connection it does nothing, even if an attempt falls due.
  void PassTime(Duration duration);
  // Sleep(), which excuses an attempt that is overdue by then.
  void Oversleep(Duration duration);
  // It starts again at once, from its records.
  void Crash();
  // Does what the event loop would after the machine returns.
  Outcome Finish();

  const char* name() const { return name_; }
  mqtt::Version version() const { return options_->version; }
  const mqtt::ClientMachine& machine() const { return machine_; }
  Duration wait() const { return Until(machine_.deadline()); }
  // Up to two. Repeats at QoS 1, which are allowed, are not counted.
  int Deliveries(char digit) const { return deliveries_[digit - '0']; }
  void Encode(explore::Encoder& out) const;

 private:
  void Attempt();
  void Shut(ClosedBy by);
  mqtt::ClientMachine Rebuilt(Verdicts& verdicts) const;

  Error OpenTransport(std::string_view host, uint16_t port) override;
  bool Send(std::string_view packet) override;
  void CloseTransport(bool flush) override;
  uint32_t Entropy() override { return entropy_; }
  mqtt::SessionWriter* Log() override;
  void OnDisconnected(const mqtt::Ending& ending) override;
  void OnStopped(const mqtt::Ending& /*ending*/) override { Note(observed::Event::kStopped); }
  void OnReport(const MessageReport& report) override;

  const char* name_;
  std::shared_ptr<const mqtt::ClientOptions> options_;
  bool durable_;
  mqtt::ClientMachine machine_;
  Socket socket_;
  std::array<uint8_t, 10> deliveries_{};
  uint32_t entropy_ = 0;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_MQTT_PARTY_H_
