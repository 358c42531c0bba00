#include "dejanet/scenarios/capture/survey.h"

#include <netinet/tcp.h>

#include <algorithm>
#include <string_view>
#include <variant>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet::capture {
namespace {

using mqtt::Version;

constexpr int kSegmentsLookedAt = 16;

bool OpensMqtt(std::string_view bytes) {
  const auto has = [&](std::string_view text, size_t within) {
    return bytes.substr(0, within).find(text) != std::string_view::npos;
  };
  return (bytes.starts_with('\x10') && (has("MQTT", 12) || has("MQIsdp", 14))) ||
         (bytes.starts_with("GET ") && has(" mqtt", bytes.size()));
}

// Its last packet may go on in the next segment, so none after such a one can be tried.
bool Fits(std::string_view bytes, Version version, mqtt::Sender sender, bool& unfinished) {
  while (!bytes.empty()) {
    const mqtt::Decoded decoded = mqtt::Decode(bytes, version, sender);
    if (decoded.fault) return false;
    unfinished |= !decoded.complete;
    if (!decoded.complete) return true;
    // What an alias stands for was said before the capture began.
    const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
    if (publish != nullptr && publish->topic.empty()) return false;
    bytes.remove_prefix(decoded.size);
  }
  return true;
}

}  // namespace

void Survey::Take(const Segment& segment) {
  const Flow flow = segment.flow();
  auto found = connections_.find(flow);
  if (found == connections_.end()) {
    if (!segment.Has(TH_SYN) && segment.size == 0) return;
    found = connections_.try_emplace(flow).first;
  }
  Connection& connection = found->second;
  if (segment.Has(TH_SYN) && (connection.segments > 0 || !connection.server)) {
    Retire(flow, connection);
    connection = {.server = segment.Has(TH_ACK) ? segment.from : segment.to};
  }
  if (segment.Has(TH_SYN) && segment.Has(TH_ACK) && connection.accepted_at == 0) {
    restarts_[segment.from].push_back(connection.accepted_at = segment.frame);
  }
  if (segment.size > 0) TakeData(segment, connection);
  const int own_end = segment.from == flow.first ? 1 : 2;
  if (segment.Has(TH_FIN) || segment.Has(TH_RST)) connection.ends |= own_end;
  // Whatever it sends before it closes shows that the process which accepted it is still there.
  if (!segment.Has(TH_SYN) && (connection.ends & own_end) == 0 &&
      (connection.server ? segment.from == *connection.server : IsBroker(segment.from))) {
    std::vector<uint64_t>& restarts = restarts_[segment.from];
    while (!restarts.empty() && restarts.back() > connection.accepted_at) restarts.pop_back();
  }
  if (!segment.Has(TH_RST) && connection.ends != 3) return;
  Retire(flow, connection);
  connections_.erase(found);
}

void Survey::TakeData(const Segment& segment, Connection& connection) {
  if (connection.segments >= kSegmentsLookedAt) return;
  if (connection.segments++ == 0 && OpensMqtt(segment.payload)) brokers_.insert(segment.to);
  if (connection.server) return;
  const bool from_broker = IsBroker(segment.from);
  const mqtt::Sender sender = from_broker ? mqtt::Sender::kServer : mqtt::Sender::kClient;
  bool unfinished = false;
  connection.fits_311 &= Fits(segment.payload, Version::k311, sender, unfinished);
  connection.fits_5 &= Fits(segment.payload, Version::k5, sender, unfinished);
  if (!unfinished) return;
  // The first may well have begun inside a packet.
  if (connection.segments == 1) connection.fits_311 = connection.fits_5 = false;
  connection.segments = kSegmentsLookedAt;
}

void Survey::Retire(const Flow& flow, const Connection& connection) {
  if (connection.server || connection.fits_311 == connection.fits_5) return;
  versions_.try_emplace(flow, connection.fits_5 ? Version::k5 : Version::k311);
}

void Survey::Finish() {
  for (const auto& [flow, connection] : std::exchange(connections_, {})) Retire(flow, connection);
}

bool Survey::IsBroker(const Endpoint& server) const {
  return std::ranges::count(ports_, server.port) > 0 || brokers_.contains(server);
}

bool Survey::MayHaveRestarted(const Endpoint& broker, uint64_t frame) const {
  const auto restarts = restarts_.find(broker);
  return restarts != restarts_.end() && std::ranges::binary_search(restarts->second, frame);
}

std::optional<Version> Survey::VersionOf(const Flow& flow) const {
  const auto found = versions_.find(flow);
  return found == versions_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace dejanet::capture
