// What a guest broker and a guest client share: a process whose life the judge is told of.

#ifndef DEJANET_SCENARIOS_GUESTS_GUEST_SUBJECT_H_
#define DEJANET_SCENARIOS_GUESTS_GUEST_SUBJECT_H_

#include <string>
#include <utility>

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/sim/guest/guest.h"

namespace dejanet::guests {

// `Interface` is BrokerSubject or ClientSubject.
template <class Interface>
class GuestSubject : public Interface {
 public:
  Node& node() const final { return guest_.node(); }
  bool started() const final { return started_; }
  void Signal(int signal) final { guest_.Signal(signal); }

  void Start() final {
    started_ = true;
    guest_.Start();
  }

  void Stop() final {
    started_ = false;
    guest_.Stop();
  }

 protected:
  GuestSubject(Testbed& testbed, const std::string& name, const guest::Program& program,
               GuestOptions options)
      : judge_(&testbed.judge()),
        started_(options.start),
        guest_(testbed.sim(), name, program, Watched(std::move(options))) {}

  bool running() const { return guest_.running(); }
  void ReportStopped() { judge_->Stopped(node()); }
  // Not called for a start during construction.
  virtual void OnStart() {}
  // It ended by itself, or by a signal.
  virtual void OnExit() {}

 private:
  GuestOptions Watched(GuestOptions options) {
    options.on_start = [this] {
      judge_->Started(node());
      OnStart();
    };
    options.on_stop = [this] { ReportStopped(); };
    options.on_exit = [this] {
      judge_->Exited(node());
      OnExit();
    };
    return options;
  }

  MqttJudge* judge_;
  bool started_;
  Guest guest_;
};

}  // namespace dejanet::guests

#endif  // DEJANET_SCENARIOS_GUESTS_GUEST_SUBJECT_H_
