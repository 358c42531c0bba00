#include "dejanet/scenarios/file/spec.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dejanet/scenarios/guests/fields.h"

namespace dejanet::scenario {

const LiveSpec* LiveBrokerOf(const Spec& spec) {
  return spec.brokers.empty() || !spec.brokers.front().live ? nullptr : &*spec.brokers.front().live;
}

BrokerAdapter AdapterOf(const BrokerSpec& broker) {
  if (broker.live) return LiveBroker(broker.live->address, broker.live->promise);
  return broker.guest ? guests::Broker(*broker.guest) : OwnBroker();
}

ClientAdapter AdapterOf(const GroupSpec& group, uint32_t number) {
  if (group.firmware) return BoardClient(group.firmware->image, group.firmware->settings);
  if (!group.guest) return OwnClient();
  guests::ClientSpec guest = *group.guest;
  guest.program = guests::Fill(guest.program, {{"{number}", absl::StrCat(number)}});
  return guests::Client(guest);
}

bool Allows(const Capabilities& capabilities, Action action) {
  switch (action) {
    case Action::kUpdate:
      return capabilities.takes_updates;
    case Action::kStop:
    case Action::kStart:
      return capabilities.stops;
    case Action::kPublish:
      return capabilities.takes_commands;
    case Action::kSignal:
      return capabilities.takes_signals;
    case Action::kWatchdogReset:
      return capabilities.hardware;
    case Action::kModemOutage:
      return capabilities.hardware && !capabilities.sends_frames;
    case Action::kLinkDrop:
      return capabilities.sends_frames;
    case Action::kStall:
    case Action::kClockStep:
    case Action::kWallClockStep:
      return !capabilities.hardware;
    default:
      return true;
  }
}

const GroupSpec& GroupOf(const Spec& spec, uint32_t node) {
  const auto first_node = [](const GroupSpec& group) { return group.nodes.first; };
  return *(std::ranges::upper_bound(spec.groups, node, {}, first_node) - 1);
}

std::string NodeName(const GroupSpec& group, uint32_t number) {
  return group.numbered ? absl::StrCat(group.name, "-", number) : group.name;
}

std::string Expand(const std::string& text, const GroupSpec& group, uint32_t number) {
  return absl::StrReplaceAll(
      text, {{"{name}", NodeName(group, number)}, {"{number}", absl::StrCat(number)}});
}

uint64_t CountWithin(const Publishing& series, Duration time) {
  if (time < series.delay) return 0;
  if (series.every == Duration::zero()) return series.count;
  return std::min<uint64_t>(series.count, 1 + (time - series.delay) / series.every);
}

}  // namespace dejanet::scenario
