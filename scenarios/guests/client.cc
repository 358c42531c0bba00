#include "dejanet/scenarios/guests/client.h"

#include <string_view>

#include "dejanet/os/text.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/guests/fields.h"
#include "dejanet/scenarios/guests/guest_subject.h"

namespace dejanet::guests {
namespace {

guest::Program ProgramFor(const ClientSpec& spec, const ClientAdapter::Arguments& arguments) {
  const Host* broker = arguments.testbed.sim().network().Find(arguments.settings.host);
  guest::Program program =
      Fill(spec.program, {{"{name}", arguments.name},
                          {"{address}", broker != nullptr ? AddressText(broker->index()) : ""},
                          {"{username}", arguments.settings.username.value_or("")},
                          {"{password}", arguments.settings.password.value_or("")},
                          {"{host}", arguments.settings.host},
                          {"{port}", std::to_string(arguments.settings.port)},
                          {"{ca}", "ca.crt"}});
  if (Mentions(spec.program, "{ca}") ||
      UsesTls(arguments.settings.transport.value_or(MqttTransport::kTcp)))
    program.files["ca.crt"] = TestAuthority().text;
  return program;
}

class GuestClient final : public GuestSubject<ClientSubject>, private TraceObserver {
 public:
  GuestClient(const ClientAdapter::Arguments& arguments, const ClientSpec& spec)
      : GuestSubject(arguments.testbed, arguments.name, ProgramFor(spec, arguments),
                     {.restart_after = spec.restart_after,
                      .start = arguments.settings.start,
                      .memory_limit = spec.memory_limit,
                      .on_line = [this](std::string_view line) { OnLine(line); }}),
        sim_(&arguments.testbed.sim()),
        settings_(&arguments.settings),
        spec_(spec) {
    arguments.testbed.judge().AddClient(node(), arguments.promise, settings_->port);
    sim_->trace().Watch(*this);
    if (!started()) ReportStopped();
    sim_->OnSettling([this] {
      printed_ = false;
      sim_->After(spec_.settle, [this] { JudgeEnd(); });
    });
  }

 private:
  void OnExit() override { ReportStopped(); }

  void OnLine(std::string_view line) {
    printed_ |= line.find(spec_.prints_after_healing) != std::string_view::npos;
  }

  void OnTrace(Time /*now*/, const TraceEvent& event) override {
    if (event.node != node().index()) return;
    const bool connects = event.kind == TraceEvent::Kind::kConnect;
    sought_a_peer_ |= connects || event.kind == TraceEvent::Kind::kUnknownName;
    if (!connects) return;
    // Not "localhost", or an address from the real world.
    Host& own = node().host();
    const Host* target = sim_->network().Resolve(own, event.bytes);
    dialled_ |= event.value == settings_->port && target != nullptr && target != &own;
  }

  void JudgeEnd() const {
    const std::string name(node().name());
    if (!sought_a_peer_)
      sim_->trace().AddNotJudged(node().index(), "not judged: it made no connection");
    if (sought_a_peer_ && !dialled_) {
      sim_->GiveUp(kGuestError, name + " never tried to connect to " + settings_->host +
                                    " on port " + std::to_string(settings_->port) +
                                    ", so nothing was judged");
    } else if (!printed_ && !spec_.prints_after_healing.empty()) {
      node().Blame("expect-prints", "did not print \"" + spec_.prints_after_healing + "\" in the " +
                                        DurationText(spec_.settle) + " after healing");
    }
  }

  Sim* sim_;
  const ClientSettings* settings_;
  ClientSpec spec_;
  bool dialled_ = false;
  bool sought_a_peer_ = false;
  bool printed_ = false;
};

}  // namespace

ClientAdapter Client(const ClientSpec& spec) {
  ClientPromise promise = spec.promise;
  promise.reports_application_events = false;
  return {.kind = "a guest",
          .capabilities = {.stops = true, .takes_signals = true},
          .promise = promise,
          .make = [spec](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
            return arguments.testbed.sim().Make<GuestClient>(arguments, spec);
          }};
}

}  // namespace dejanet::guests
