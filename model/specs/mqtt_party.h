// The real broker or a real client, with its monitor, its clock, its ends of the connections and
// what it has stored, as one part of a state (explore/part.h). It knows nothing of other parties:
// a call changes it alone, and Finish() returns all that the rest of the world can see of that.
//
// Each has a clock of its own, which is no part of its encoding. So between parties, only
// durations have a meaning.

#ifndef DEJANET_MODEL_SPECS_MQTT_PARTY_H_
#define DEJANET_MODEL_SPECS_MQTT_PARTY_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/model/specs/reporter.h"

namespace dejanet::specs {

struct Effect {
  enum Kind : uint8_t {
    kWrote,         // The bytes in `text`.
    kClosed,        // Its end of the connection.
    kHandled,       // The broker has dealt with the packet in `text`.
    kDisconnected,  // A client has told its application of `ending`.
    kBroke,         // The rule that `text` names.
  };

  void Encode(explore::Encoder& out) const {
    out.Add(kind, connection, text, ending.cause, ending.reason);
  }

  Kind kind;
  uint32_t connection = 0;  // At the broker. A client has one at most.
  std::string text;
  std::string detail;  // For kBroke.
  mqtt::Ending ending;
};
using Effects = std::vector<Effect>;

class MqttParty : protected Verdicts {
 public:
  // Nothing else happens meanwhile, not even what falls due.
  void Sleep(Duration duration) { now_ += duration; }
  // Judges what it should have done by now.
  void Settle() { monitor_.Settled(At()); }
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

  explicit MqttParty(bool durable) : may_crash_(durable) {}

  Moment At() { return {0, now_, *this}; }
  Duration Until(Time deadline) const { return deadline == kNever ? kForever : deadline - now_; }
  void Broken(const Rule& rule, std::string detail) final;
  void Write(uint32_t connection, Socket& socket);
  void NoteClosed(uint32_t connection, Socket& socket, ClosedBy by);

  Time now_;
  MqttMonitor monitor_;
  Tape records_;
  bool may_crash_;
  Effects effects_;  // Empty between calls.
};

class BrokerParty final : public MqttParty, private mqtt::BrokerSink {
 public:
  explicit BrokerParty(const mqtt::BrokerSettings& settings);

  void Update(const mqtt::BrokerSettings& settings);
  void Accept(uint32_t connection);
  // Takes one packet, or nothing for the end of the stream.
  void Read(uint32_t connection, std::string_view packet);
  void PassTime(Duration duration);
  // With `persistence`. The records so far reach the disk; the second also tells the machine.
  void Sync() { durable_size_ = records_.bytes().size(); }
  void Commit();
  // It starts again at once, from the records that have reached the disk.
  void Crash();
  // Does what the event loop would after the machine returns.
  Effects Finish();

  const mqtt::BrokerMachine& machine() const { return machine_; }
  Duration wait() const { return Until(machine_.deadline()); }
  bool accepting_paused() const { return accepting_paused_; }
  bool IsPaused(uint32_t connection) const { return sockets_[connection].paused; }
  void Encode(explore::Encoder& out) const;

 private:
  void Promise();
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

  std::shared_ptr<const mqtt::BrokerSettings> settings_;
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
  ClientParty(const char* name, const mqtt::ClientOptions& options, Durability durability);

  // What the next call draws for its jitter.
  void set_entropy(uint32_t entropy) { entropy_ = entropy; }

  void Start();
  void Stop();
  void Subscribe(std::string_view filter, mqtt::Qos qos);
  // A payload begins with a digit, by which its deliveries are counted.
  void Publish(std::string_view topic, std::string_view payload, mqtt::Qos qos, Duration expiry);
  // These two are for an attempt that is due.
  void Connect();
  void FailToConnect();
  // Takes one packet, or nothing for the end of the stream.
  void Read(std::string_view packet);
  // Without a connection it does nothing, even if an attempt falls due.
  void PassTime(Duration duration);
  void ExcuseLateAttempt();
  // It starts again at once, from its records.
  void Crash();
  // Does what the event loop would after the machine returns.
  Effects Finish();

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
  void OnStopped(const mqtt::Ending& /*ending*/) override { monitor_.Stopped(At()); }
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
