#include "dejanet/scenarios/members/broker_member.h"

#include <map>

namespace dejanet {
namespace {

// The options that differ, with the limiters' full names.
std::string DescribeChange(const BrokerSettings& before, const BrokerSettings& after) {
  const auto by_name = [](BrokerSettings settings) {
    settings.listeners = mqtt::ListenersOf(settings);
    std::map<std::string, std::string> options;
    std::string scope;
    for (const auto& [name, value] : mqtt::ToOptions(settings)) {
      if (name == "listener") scope = "listener." + value + ".";
      options[name == "listener" ? "listener " + value : scope + name] =
          name == "listener" ? "on" : value;
    }
    return options;
  };
  std::map<std::string, std::string> old_options = by_name(before);
  std::string text;
  for (const auto& [name, value] : by_name(after)) {
    if (old_options[name] != value) text.append(", ").append(name).append(" ").append(value);
    old_options.erase(name);
  }
  for (const auto& [name, value] : old_options) text.append(", ").append(name).append(" off");
  return text.empty() ? "nothing changed" : text.substr(2);
}

}  // namespace

BrokerMember::BrokerMember(Testbed& testbed, std::string name, BrokerSettings settings,
                           const BrokerAdapter& adapter)
    : testbed_(&testbed),
      settings_(std::move(settings)),
      capabilities_(adapter.capabilities),
      subject_(&adapter.Add(testbed, std::move(name), settings_, *this)) {}

void BrokerMember::Update(const BrokerSettings& settings) {
  if (!capabilities_.takes_updates) return testbed_->Misuse(node(), "it takes no updates");
  if (!testbed_->BeginStep(node(), "update")) return;
  node().Note("settings updated: " + DescribeChange(settings_, settings));
  settings_ = settings;
  subject_->Update(settings_);
}

void BrokerMember::Stop() {
  if (!capabilities_.stops) return testbed_->Misuse(node(), "it cannot be stopped");
  if (testbed_->BeginStep(node(), "stop")) subject_->Stop();
}

void BrokerMember::Start() {
  if (testbed_->BeginStep(node(), "start")) subject_->Start();
}

void BrokerMember::Restart() {
  if (!capabilities_.stops) return testbed_->Misuse(node(), "it cannot be stopped");
  if (!testbed_->BeginStep(node(), "restart")) return;
  subject_->Stop();
  subject_->Start();
}

void BrokerMember::SetCertificate(const CertificateSpec& certificate) {
  if (!capabilities_.takes_updates) return testbed_->Misuse(node(), "it takes no certificate");
  subject_->SetCertificate(certificate);
}

void BrokerMember::OnRefused() {
  ++stats_.refusals;
  if (on_change_) on_change_();
}

void BrokerMember::OnDropped() {
  ++stats_.dropped;
  if (on_change_) on_change_();
}

}  // namespace dejanet
