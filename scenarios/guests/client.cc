#include "dejanet/scenarios/guests/client.h"

#include <string_view>

#include "dejanet/os/text.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/guests/fields.h"

namespace dejanet::guests {
namespace {

guest::Program ProgramFor(const ClientSpec& spec, const std::string& name) {
  guest::Program program = Fill(spec.program, {{"{name}", name},
                                               {"{host}", spec.host},
                                               {"{port}", std::to_string(spec.port)},
                                               {"{ca}", "ca.crt"}});
  if (Mentions(spec.program, "{ca}")) program.files["ca.crt"] = TestAuthority().text;
  return program;
}

class Client final : private TraceObserver {
 public:
  Client(Sim& sim, MqttJudge& judge, const std::string& name, const ClientSpec& spec)
      : sim_(&sim),
        judge_(&judge),
        spec_(spec),
        guest_(sim, name, ProgramFor(spec, name),
               {.restart_after = spec.restart_after,
                .start = spec.start == Duration::zero(),
                .on_start = [this] { judge_->monitor().Started(At()); },
                .on_stop = [this] { judge_->monitor().Stopped(At()); },
                .on_exit = [this] { OnExit(); },
                .on_line = [this](std::string_view line) { OnLine(line); }}) {
    spec_.promise.reports_application_events = false;
    judge.AddClient(guest_.node(), spec_.promise, spec.port);
    sim.trace().Observe(*this);
    if (spec.start != Duration::zero()) {
      judge.monitor().Stopped(At());
      sim.After(spec.start, [this] { guest_.Start(); });
    }
    sim.OnSettling([this] {
      printed_ = false;
      sim_->After(spec_.settle, [this] { JudgeEnd(); });
    });
  }

  Guest& guest() { return guest_; }

 private:
  Moment At() const { return judge_->At(guest_.node()); }

  void OnExit() {
    judge_->monitor().Crashed(At());
    judge_->monitor().Stopped(At());
  }

  void OnLine(std::string_view line) {
    printed_ |= line.find(spec_.prints_after_healing) != std::string_view::npos;
  }

  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.node != guest_.node().index()) return;
    const bool connects = event.kind == TraceEvent::Kind::kConnect;
    sought_a_peer_ |= connects || event.kind == TraceEvent::Kind::kUnknownName;
    if (!connects) return;
    // Not "localhost", or an address from the real world.
    Host& own = guest_.node().host();
    const Host* target = sim_->network().Resolve(own, event.bytes);
    dialled_ |= event.value == spec_.port && target != nullptr && target != &own;
  }

  void JudgeEnd() const {
    const std::string name(guest_.node().name());
    if (!sought_a_peer_)
      sim_->trace().AddNotJudged(guest_.node().index(), "not judged: it made no connection");
    if (sought_a_peer_ && !dialled_) {
      sim_->GiveUp(kGuestError, name + " never tried to connect to " + spec_.host + " on port " +
                                    std::to_string(spec_.port) + ", so nothing was judged");
    } else if (!printed_ && !spec_.prints_after_healing.empty()) {
      sim_->Fail("expect-prints", name + " did not print \"" + spec_.prints_after_healing +
                                      "\" in the " + DurationText(spec_.settle) + " after healing");
    }
  }

  Sim* sim_;
  MqttJudge* judge_;
  ClientSpec spec_;
  Guest guest_;
  bool dialled_ = false;
  bool sought_a_peer_ = false;
  bool printed_ = false;
};

}  // namespace

Guest& AddClient(Sim& sim, MqttJudge& judge, const std::string& name, const ClientSpec& spec) {
  return sim.Make<Client>(sim, judge, name, spec).guest();
}

}  // namespace dejanet::guests
