// QoS 2 from a durable publisher through a durable broker to a durable subscriber, any of which may
// crash after any step and is rebuilt from its records.
//
// A client's step is one transaction, as ClientJournal makes it. The broker's commit is a step of
// its own. Torn writes are the journal's concern, and are not modelled.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/loader.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/mqtt/session_records.h"
#include "dejanet/model/specs/mqtt_world.h"
#include "dejanet/model/specs/spec.h"

namespace dejanet::specs {
namespace {

using Client = MqttWorld::Client;

constexpr Client kPublisher = 0;
constexpr Client kSubscriber = 1;
constexpr std::array kNames = {"publisher", "subscriber"};
constexpr uint8_t kResentQos2 = 0x3C;

constexpr Rule kRecordsUnreadable{"records-unreadable", "",
                                  "A party can be rebuilt from the records that it wrote."};

class World final : public MqttWorld {
 public:
  World(int window, mqtt::Version version, int crashes)
      : MqttWorld(Settings(window)), crashes_left(crashes), window_(window), version_(version) {
    for (const Client client : {kPublisher, kSubscriber})
      Start(AddClient(kNames[client], Options(client), Durability::kBeforeAcknowledging));
    Subscribe(kSubscriber, "t", mqtt::Qos::kExactlyOnce);
    for (const Client client : {kPublisher, kSubscriber}) {
      for (Calm(client); broker().wants_commit(); Calm(client)) Commit();
    }
  }

  void Commit() {
    Sync();
    CommitBroker();
  }
  void Sync() { durable_size_ = brokers_records_.bytes().size(); }

  void CrashBroker() {
    --crashes_left;
    brokers_records_.Truncate(durable_size_);
    mqtt::BrokerMachine& machine = RebootBroker(Settings(window_));
    mqtt::BrokerLoader loader(machine, {});
    ReadBack(brokers_records_.bytes(), *this,
             [&](Record record) { return loader.Restore(record); });
    loader.Finish(now(), *this);
  }

  void CrashClient(Client client) {
    --crashes_left;
    RebootClient(client, Rebuilt(client, *this));
  }

  // Records count by what they would rebuild, so that their history does not multiply the states.
  void Encode(explore::Encoder& out) const {
    MqttWorld::Encode(out);
    out.Add(published, crashes_left);
    if (crashes_left == 0) return;
    Judged verdicts;
    for (const size_t size : {durable_size_, brokers_records_.bytes().size()}) {
      mqtt::BrokerMachine machine(Settings(window_), now());
      mqtt::BrokerLoader loader(machine, {});
      ReadBack(brokers_records_.bytes().substr(0, size), verdicts,
               [&](Record record) { return loader.Restore(record); });
      EncodeAt(now(), out, machine);
    }
    EncodeAt(now(), out, Rebuilt(kPublisher, verdicts), Rebuilt(kSubscriber, verdicts));
    out.Add(verdicts.breach() != nullptr);
  }

  int published = 0;
  int crashes_left;

 private:
  class Tape final : public RecordSink {
   public:
    std::string_view bytes() const { return bytes_; }
    void Truncate(size_t size) { bytes_.resize(size); }

   private:
    void Put(std::string_view bytes) override { bytes_ += bytes; }
    std::string bytes_;
  };

  static mqtt::BrokerSettings Settings(int window) {
    mqtt::BrokerSettings settings{.max_inflight_messages = window};
    settings.persistence = true;
    return settings;
  }
  mqtt::ClientOptions Options(Client client) const {
    mqtt::ClientOptions options = Timeless(kNames[client]);
    options.version = version_;
    return options;
  }

  template <class Restore>
  static void ReadBack(std::string_view records, Verdicts& verdicts, Restore restore) {
    while (!records.empty()) {
      const Record record = Record::Take(records);
      if (restore(record) != Error::kNone)
        return verdicts.Broken(kRecordsUnreadable, "type " + std::to_string(record.type()));
    }
  }

  mqtt::ClientMachine Rebuilt(Client client, Verdicts& verdicts) const {
    mqtt::ClientMachine machine(Heap(), Options(client));
    mqtt::SessionReader reader(Heap(), {});
    ReadBack(clients_records_[client].bytes(), verdicts,
             [&](Record record) { return machine.Restore(record, reader); });
    DEJANET_CHECK(machine.FinishRestoring() == Error::kNone);
    return machine;
  }

  RecordSink& Records() override { return brokers_records_; }
  mqtt::SessionWriter* Log() override {
    struct Writer final : mqtt::SessionWriter {
      using SessionWriter::SessionWriter;
    };
    // It serves one call and cannot be copied, so it is no part of the state.
    thread_local std::optional<Writer> writer;
    return &writer.emplace(clients_records_[acting()], Duration());
  }

  int window_;
  mqtt::Version version_;
  Tape brokers_records_;
  size_t durable_size_ = 0;
  std::array<Tape, 2> clients_records_;
};

struct Qos2Crash {
  using State = World;

  std::vector<State> Initial() const { return {State(window, version, crashes)}; }

  void Next(const State& state, explore::Steps<State>& steps) const {
    if (const auto reader = state.FirstReader(); reader && steps.may_reduce())
      return AddClientSteps(state, *reader, steps);
    for (const Client client : {kPublisher, kSubscriber}) {
      AddClientSteps(state, client, steps);
      if (state.MayConnect(client) && !state.IsHalfOpen(client))
        steps.Add("{} connects", state.name(client)).Connect(client);
    }
    MqttWorld::AddBrokerReads(state, steps);
    if (state.broker().wants_commit()) steps.Add("broker commits").Commit();
    if (state.crashes_left == 0) return;
    steps.AddOptional("broker crashes").CrashBroker();
    if (!state.broker().wants_commit()) return;
    State& next = steps.AddOptional("broker crashes as its commit reaches the disk");
    next.Sync();
    next.CrashBroker();
  }

  void AddClientSteps(const State& state, Client client, explore::Steps<State>& steps) const {
    MqttWorld::AddClientRead(state, client, steps);
    if (state.crashes_left > 0)
      steps.AddOptional("{} crashes", state.name(client)).CrashClient(client);
    if (client != kPublisher || state.published == messages) return;
    State& next = steps.Add("publisher publishes {}", state.published + 1);
    next.Publish(kPublisher, "t", std::to_string(++next.published), {mqtt::Qos::kExactlyOnce});
  }

  void Require(explore::Properties<State>& properties) const {
    RequireNoBreach(properties);
    const auto delivered = [this](const State& state, int times) {
      int count = 0;
      for (int i = 1; i <= messages; ++i)
        count += state.Deliveries(kSubscriber, static_cast<char>('0' + i)) == times;
      return count;
    };
    properties.Always("at-most-once", [=](const State& state) { return delivered(state, 2) == 0; });
    properties.AtRest("at-least-once", [=, this](const State& state) {
      return delivered(state, 1) == messages && state.machine(kPublisher).unfinished() == 0;
    });
    properties.Reachable("resent-after-delivery", [=, this](const State& state) {
      return delivered(state, 1) == messages && state.Carries(kResentQos2);
    });
  }

  void Describe(const State& state, explore::Facts& facts) const {
    state.Describe(facts);
    facts.Add("uncommitted records", state.broker().wants_commit());
  }

  int messages;
  int crashes;
  int window;
  mqtt::Version version;
};

}  // namespace

Spec Qos2CrashSpec() {
  return {
      "qos2-crash",
      "Exactly once, from outbox to inbox, with a crash of any party after any step.",
      {{"messages", 2, 1, 9, "QoS 2 messages"},
       {"crashes", 1, 1, 9, "crashes in all"},
       {"window", 2, 0, 9, "the broker's window"},
       {"mqtt5", 1, 0, 1, "0 for MQTT 3.1.1"}},
      [](const Values& values) {
        return Erase(Qos2Crash{values.at("messages"), values.at("crashes"), values.at("window"),
                               values.at("mqtt5") != 0 ? mqtt::Version::k5 : mqtt::Version::k311});
      }};
}

}  // namespace dejanet::specs
