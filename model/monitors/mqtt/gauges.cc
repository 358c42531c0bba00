#include "dejanet/model/monitors/mqtt/gauges.h"

#include <algorithm>

#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {

std::array<uint32_t, 2> StatesOf(const World& world, uint32_t socket) {
  if (socket >= world.sockets.size()) return {};
  const Socket& open = world.sockets[socket];
  const Connection& connection = open.connection;
  // Otherwise its next bytes do not say what type of packet they are.
  const auto between_packets = [](const PacketStream& stream) {
    return !stream.mid_packet() && !stream.garbled();
  };
  if (!connection.has_session() || !between_packets(open.in) || !between_packets(open.out)) {
    return {};
  }
  const Session& session = world.sessions[connection.session()];
  const Party& party = world.parties[connection.party()];
  // None, one, or many of each.
  const auto pack = [](auto... amounts) {
    uint32_t state = 0;
    ((state = state * 3 + static_cast<uint32_t>(std::min<uint64_t>(amounts, 2))), ...);
    return state;
  };
  const bool full = open.quota.in_flight() >= open.quota.SendingWindow(party);
  return {pack(party.is_broker(), connection.is_mqtt5(), open.attachment.began_session(), full,
               open.quota.in_flight(), session.outbox.entries().size(), connection.blocked()),
          pack(party.is_broker(), connection.connected(), open.protocol.must_close(),
               session.state.socket() == socket, session.subscriptions.size())
                  << 8 |
              session.history.bits()};
}

bool HoldsMessages(const World& world, uint32_t client) {
  if (client >= world.parties.size() || world.parties[client].session == kNone) return false;
  const Party& party = world.parties[client];
  const Session& session = world.sessions[party.session];
  return session.outbox.FirstBinding() != kNone ||
         (party.application->reports_deliveries() && session.receiver.OwesDelivery(world.messages));
}

uint64_t LongestQueue(const World& world, uint32_t party, uint64_t most) {
  if (party >= world.parties.size()) return most;
  const Party& holder = world.parties[party];
  const auto length_of = [](const Session& session) {
    return session.outbox.most_messages() + session.sender.unfinished();
  };
  if (holder.session != kNone) return std::min(length_of(world.sessions[holder.session]), most);
  if (!holder.is_broker()) return most;
  const Broker& broker = world.brokers[holder.broker];
  uint64_t longest = 0;
  broker.sessions.ForEach([&](uint32_t index) {
    const Session& session = world.sessions[index];
    longest = std::max(longest, length_of(session) + broker.shared.Backlog(session));
  });
  return std::min(longest, most);
}

}  // namespace dejanet::shadow
