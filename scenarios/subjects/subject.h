// A subject is the code under test: a broker or a client on a node. Fleets and searches know it
// only through these interfaces, and an adapter puts each kind of code behind them: dejanet's own
// (own.h), C and C++ in this process (task.h), Linux programs (../guests) and firmware (board.h).
//
//   const BrokerAdapter mine = TaskBroker(BootMyBroker);
//   fleet.AddBroker("broker", {}, mine);
//   swarm::Run(sim, {.broker = mine});

#ifndef DEJANET_SCENARIOS_SUBJECTS_SUBJECT_H_
#define DEJANET_SCENARIOS_SUBJECTS_SUBJECT_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/core/base/error.h"
#include "dejanet/core/broker/settings.h"
#include "dejanet/core/client/events.h"
#include "dejanet/core/client/options.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/model/specs/reporter.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/subjects/testbed.h"
#include "dejanet/sim/node.h"

namespace dejanet {

// What can be done to a subject. Any subject's node can crash, lose power or be cut off.
struct Capabilities {
  bool stops = false;          // It stops cleanly, and starts again.
  bool takes_signals = false;  // It is a process.
  bool hardware = false;       // It has a board's faults, and no stalls or clock steps.
  bool sends_frames = false;   // It has a TCP/IP stack of its own, and suffers packet faults.
  bool live = false;  // A broker runs in real time, serves others too, and suffers no faults.
  bool takes_settings = false;  // A broker starts with the limits of mosquitto.conf it is given.
  bool takes_updates = false;   // A broker has all of BrokerSettings, and changes them as it runs.
  bool takes_commands = false;  // A client does as it is told, and reports to its observer.
  bool takes_lines = false;  // It is told by lines of text, and each connect brings its settings.
};

// None of these calls is a step of its own. Faults strike the node directly.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual Node& node() const = 0;
  // Whether it is meant to run. That holds across reboots.
  virtual bool started() const = 0;
  // It may come while the subject is running, or has yet to finish stopping.
  virtual void Start() = 0;
  virtual void Stop() {}
  virtual void Signal(int /*signal*/) {}
  // The memory that it holds apart from its node's, if that can be known and is alike on any host.
  virtual uint64_t HeapBytes() const { return 0; }
};

class BrokerSubject : public Subject {
 public:
  // Applies to the running broker, and to every later boot.
  virtual void Update(const mqtt::BrokerSettings& /*settings*/) {}
  virtual void SetCertificate(const CertificateSpec& /*certificate*/) {}

  // If it is live: what this run's topics and client ids must begin with.
  virtual std::string prefix() const { return {}; }

  // Work that it has left and that no socket shows, if that can be known.
  virtual uint64_t Backlog() const { return 0; }
  // Falls as it reads what its limiters held back, but never to zero. Add it whenever any backlog
  // is left, and not just during a pause, or the first pause would look like a setback.
  virtual uint64_t UnreadBacklog() const { return 0; }
  // Since the faults healed: its latest warning about this client, or else about none by name.
  virtual std::string_view LastWarning(std::string_view /*client_id*/) const { return {}; }
};

// What a broker may tell whoever added it.
class BrokerObserver {
 public:
  // It closed a connection for being over a max_conn limit.
  virtual void OnRefused() {}
  // It gave up a message for a subscriber.
  virtual void OnDropped() {}

 protected:
  ~BrokerObserver() = default;
};

class ClientSubject : public Subject {
 public:
  // Applies from its next boot on, or its next connect if it takes lines. The settings must last
  // for the run.
  virtual void Update(const ClientSettings& /*settings*/) {}
};

// One life of a client that takes commands, from a boot to a crash. Call it as its node's own code.
class ClientCommands {
 public:
  // It reconnects by its own means, until Disconnect() or OnGaveUp().
  virtual Error Connect() = 0;
  virtual void Disconnect(mqtt::Reason reason) = 0;
  virtual Error Subscribe(std::string_view filter, mqtt::SubscriptionOptions options,
                          mqtt::Properties properties) = 0;
  virtual Error Unsubscribe(std::string_view filter) = 0;
  virtual Error Publish(std::string_view topic, std::string_view payload,
                        const mqtt::PublishOptions& options) = 0;
  // With `acknowledge_by_hand`: once for each OnUnacknowledged().
  virtual Error Acknowledge(uint16_t packet_id) = 0;

  virtual bool connected() const = 0;
  // What it has left to do, other than connecting.
  virtual uint64_t Backlog() const = 0;
  // The same in words, such as "cannot finish a request". Empty if it has no request left.
  virtual std::string DescribeBacklog() const { return {}; }
  // Searches call it at the end of their steps.
  virtual void CheckInvariants() const {}

 protected:
  ~ClientCommands() = default;
};

// What a client that takes commands tells whoever added it. Its adapter tells the judge.
class ClientObserver {
 public:
  // `commands` lasts until OnCrash().
  virtual void OnBoot(Node& node, ClientCommands& commands) = 0;
  virtual void OnCrash() {}
  virtual void OnAttempt() {}
  virtual void OnConnected(bool /*session_present*/) {}
  // After each connection and each failed attempt.
  virtual void OnDisconnected(const mqtt::Ending& /*ending*/) {}
  virtual void OnGaveUp(const mqtt::Ending& /*ending*/) {}
  virtual void OnSubscribed(std::string_view /*filter*/, mqtt::Reason /*reason*/) {}
  // With `persistence`, a report on a QoS 1 or 2 message waits until it is durable.
  virtual void OnReport(const MessageReport& /*report*/) {}
  virtual void OnUnacknowledged(uint16_t /*packet_id*/) {}

 protected:
  ~ClientObserver() = default;
};

// One kind of subject. It holds nothing of a run, so the runs of a sweep can share it.
template <class SubjectType, class Settings, class PromiseType, class Observer>
struct Adapter {
  // Only a client's settings, the testbed and the observer outlast the call of `make`.
  struct Arguments {
    Testbed& testbed;
    std::string name;
    const Settings& settings;
    const PromiseType& promise;
    Observer& observer;
  };

  const char* kind = "";  // For messages, such as "a guest".
  Capabilities capabilities;
  // A subject that takes settings adds the limits and the durability that they ask for.
  PromiseType promise;
  // Builds the subject with sim.Make(), adds its node, and tells the judge what it promises.
  std::function<SubjectType&(const Arguments&)> make;

  SubjectType& Add(Testbed& testbed, std::string name, const Settings& settings,
                   Observer& observer) const {
    return make({testbed, std::move(name), settings, promise, observer});
  }
};

using BrokerAdapter = Adapter<BrokerSubject, mqtt::BrokerSettings, BrokerPromise, BrokerObserver>;
using ClientAdapter = Adapter<ClientSubject, ClientSettings, ClientPromise, ClientObserver>;

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_SUBJECT_H_
