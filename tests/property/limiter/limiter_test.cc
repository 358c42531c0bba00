// A zone's shared limiter and two clients' exclusive ones, against a model that ticks every
// bucket each millisecond and replaces every bucket at an update.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>
#include <rapidcheck/state.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <string>

#include "dejanet/core/limiter/limiters.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

int Draw(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

struct Numbers {
  int rate = 0, interval = 1, burst = 0, burst_interval = 1;

  static Numbers Any() {
    Numbers numbers{Draw(0, 4), Draw(1, 9), Draw(0, 3), Draw(1, 30)};
    if (numbers.burst == 0) numbers.burst_interval = 1;
    return numbers.rate == 0 ? Numbers{} : numbers;
  }
  LimiterOptions options() const {
    return {{static_cast<uint64_t>(rate), milliseconds(interval)},
            {static_cast<uint64_t>(burst), milliseconds(burst_interval)}};
  }
  bool operator==(const Numbers&) const = default;
};

struct ModelBucket {
  Numbers numbers;
  int tokens = numbers.rate, parts = 0, pool = numbers.burst, since_grant = 0;

  void Tick() {
    ++since_grant;
    for (parts += numbers.rate; parts >= numbers.interval; parts -= numbers.interval) ++tokens;
    if (tokens >= numbers.rate) tokens = numbers.rate, parts = 0;
  }

  bool Take(int count, bool overdraw) {
    if (numbers.rate == 0) return true;
    for (int i = 0; i < count; ++i) {
      if (tokens <= 0 && since_grant >= numbers.burst_interval)
        pool = numbers.burst, since_grant = 0;
      if (tokens <= 0 && pool > 0) {
        --pool;
      } else if (tokens > 0 || (overdraw && i >= numbers.rate + numbers.burst)) {
        --tokens;
      } else {
        return false;
      }
    }
    return true;
  }
};

struct Model {
  ModelBucket zone;
  std::array<ModelBucket, 2> clients;

  void Tick() {
    zone.Tick();
    for (ModelBucket& client : clients) client.Tick();
  }
  bool Charge(int client, int count, bool overdraw) {
    Model next = *this;
    if (!next.zone.Take(count, overdraw) || !next.clients[client].Take(count, overdraw))
      return false;
    *this = next;
    return true;
  }
};

struct System {
  Limiters limiters;
  LimiterId zone = limiters.Define("zone", "bytes", Sharing::kShared);
  LimiterId own = limiters.Define("listener", "bytes", Sharing::kExclusive);
  std::array<ClientBuckets, 2> clients;
  Time now{};
};

using Command = rc::state::Command<Model, System>;

struct Wait : Command {
  int length = Draw(1, 12);

  void apply(Model& model) const override {
    for (int i = 0; i < length; ++i) model.Tick();
  }
  void run(const Model&, System& system) const override { system.now += milliseconds(length); }
  void show(std::ostream& out) const override { out << "wait " << length; }
};

struct Update : Command {
  bool shared = Draw(0, 1) == 1;
  Numbers numbers = Numbers::Any();

  bool Changes(const Model& model) const {
    return (shared ? model.zone : model.clients[0]).numbers != numbers;
  }
  void apply(Model& model) const override {
    if (Changes(model)) {
      if (shared) {
        model.zone = {numbers};
      } else {
        model.clients.fill({numbers});
      }
    }
  }
  void run(const Model& model, System& system) const override {
    const LimiterId id = shared ? system.zone : system.own;
    RC_ASSERT(system.limiters.Configure(id, numbers.options(), system.now) == Changes(model));
  }
  void show(std::ostream& out) const override {
    out << (shared ? "zone " : "clients ") << numbers.rate << "/" << numbers.interval << " burst "
        << numbers.burst << "/" << numbers.burst_interval;
  }
};

struct Reconnect : Command {
  int client = Draw(0, 1);

  void apply(Model& model) const override {
    model.clients[client] = {model.clients[client].numbers};
  }
  void run(const Model&, System& system) const override {
    system.clients[client] = {};
    system.limiters.Join(system.own, system.clients[client], system.now);
  }
  void show(std::ostream& out) const override { out << "reconnect " << client; }
};

struct Charge : Command {
  int client = Draw(0, 1);
  int count = Draw(0, Draw(1, 9));
  bool overdraw = Draw(0, 1) == 1;

  void apply(Model& model) const override { model.Charge(client, count, overdraw); }
  void run(const Model& model, System& system) const override {
    const auto amount = static_cast<uint64_t>(count);
    const Demand demands[] = {{system.zone, amount}, {system.own, amount}};
    ClientBuckets& buckets = system.clients[client];

    int wait = 0;
    for (Model later = model; !later.Charge(client, count, true); later.Tick()) ++wait;
    const Time ready = system.limiters.ReadyAt(demands, buckets, system.now);
    RC_ASSERT(std::chrono::ceil<milliseconds>(ready - system.now).count() == wait);

    const Oversize oversize = overdraw ? Oversize::kOverdraw : Oversize::kRefuse;
    const bool admitted = system.limiters.Charge(demands, buckets, system.now, oversize);
    RC_ASSERT(admitted == Model(model).Charge(client, count, overdraw));
  }
  void show(std::ostream& out) const override {
    out << "client " << client << (overdraw ? " overdraws " : " takes ") << count;
  }
};

RC_GTEST_PROP(Limiters, AdmitExactlyWhatTheModelDoes, ()) {
  System system;
  rc::state::check(
      Model{}, system,
      rc::state::gen::execOneOfWithArgs<Wait, Wait, Update, Reconnect, Charge, Charge, Charge>());
}

RC_GTEST_PROP(TokenBucket, AdmitsNoMoreThanRateAndBurstWhateverTheClockDoes, ()) {
  const Numbers numbers = Numbers::Any();
  RC_PRE(numbers.rate > 0);
  Time now{};
  TokenBucket bucket(numbers.options(), now);
  int forward = 0;
  int admitted = 0;
  for (int i = 0; i < 60; ++i) {
    const int step = Draw(-6, 6);
    const int count = Draw(1, 4);
    now += milliseconds(step);
    forward += std::max(step, 0);
    if (bucket.Take(count, now)) admitted += count;
    RC_ASSERT(admitted <= numbers.rate + forward * numbers.rate / numbers.interval +
                              numbers.burst * (1 + forward / numbers.burst_interval));
  }
}

std::string Encoding(const System& system) {
  Buffer bytes(Heap());
  StateEncoder out(bytes, system.now);
  out.Add(system.limiters);
  system.limiters.EncodeClient(system.own, system.clients[0], out);
  return std::string(bytes.view());
}

RC_GTEST_PROP(Limiters, EncodeLikeNewOnesAfterAnUpdate, ()) {
  const Numbers before = Numbers::Any();
  const Numbers after = Numbers::Any();
  RC_PRE(before != after);
  System used;
  used.limiters.Configure(used.own, before.options(), used.now);
  used.limiters.Charge({{{used.own, 1}}}, used.clients[0], used.now);
  used.now += milliseconds(Draw(0, 50));
  used.limiters.Configure(used.own, after.options(), used.now);

  System fresh;
  fresh.limiters.Configure(fresh.own, after.options(), fresh.now);
  fresh.limiters.Join(fresh.own, fresh.clients[0], fresh.now);
  const milliseconds idle(Draw(0, 50));
  used.now += idle;
  fresh.now += idle;
  RC_ASSERT(Encoding(used) == Encoding(fresh));
  fresh.limiters.Charge({{{fresh.own, 1}}}, fresh.clients[0], fresh.now);
  RC_ASSERT((Encoding(used) == Encoding(fresh)) == (after.rate == 0));
}

}  // namespace
}  // namespace dejanet
