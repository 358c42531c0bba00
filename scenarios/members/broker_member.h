// What a fleet keeps about one broker, whatever code it runs.

#ifndef DEJANET_SCENARIOS_MEMBERS_BROKER_MEMBER_H_
#define DEJANET_SCENARIOS_MEMBERS_BROKER_MEMBER_H_

#include <functional>
#include <string>
#include <utility>

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

class BrokerMember final : private BrokerObserver {
 public:
  BrokerMember(Testbed& testbed, std::string name, BrokerSettings settings,
               const BrokerAdapter& adapter);

  // Each is a step.
  void Update(const BrokerSettings& settings);
  void Stop();
  void Start();
  void Restart();

  void SetCertificate(const CertificateSpec& certificate);

  BrokerSubject& subject() const { return *subject_; }
  Node& node() const { return subject_->node(); }
  const BrokerSettings& settings() const { return settings_; }
  const BrokerStats& stats() const { return stats_; }
  void set_on_change(std::function<void()> callback) { on_change_ = std::move(callback); }
  // Whether clients can hope to reach it.
  bool available() const { return subject_->started() && node().up(); }

 private:
  void OnRefused() override;
  void OnDropped() override;

  Testbed* testbed_;
  BrokerSettings settings_;
  BrokerStats stats_;
  std::function<void()> on_change_;
  Capabilities capabilities_;
  BrokerSubject* subject_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MEMBERS_BROKER_MEMBER_H_
