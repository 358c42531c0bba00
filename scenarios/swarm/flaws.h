// Packets from a client that each break one rule of the format, and are otherwise sound. Random
// damage seldom does that, and a broker checks each rule in a place of its own.

#ifndef DEJANET_SCENARIOS_SWARM_FLAWS_H_
#define DEJANET_SCENARIOS_SWARM_FLAWS_H_

#include <span>
#include <string>
#include <string_view>

#include "dejanet/core/mqtt/types.h"

namespace dejanet::swarm {

struct Flaw {
  std::string_view text;
  // The statements that it tests, as StatementsIn() reads them. Empty if a version has none.
  std::string_view in_5;
  std::string_view in_311;
  bool opens_connection;
  // Bytes in hexadecimal, between spaces. 'text' is a string with its length, in which \xHH is a
  // byte. [...] are properties, with their length, and MQTT 3.1.1 leaves them out. (...) is the
  // body of a packet, with its length. V is the protocol level.
  std::string_view pattern;
};

// Replay files hold places in this list: add at its end.
std::span<const Flaw> Flaws();

// A CONNECT falls back to the version in which it is flawed. Any other packet is then left out.
// `prefix` goes before its client id, and as a level of its own before its topics.
std::string BytesOf(const Flaw& flaw, mqtt::Version version, std::string_view prefix = {});

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_FLAWS_H_
