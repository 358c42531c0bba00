// N clients that each echo a payload off one server, on SimGrid.
// Usage: simgrid_bench pingpong N [--cfg=...]
#include <simgrid/s4u.hpp>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/peers/meter.h"

namespace dejanet::bench {
namespace {

namespace sg = simgrid::s4u;
using Payload = std::array<char, kPayloadBytes>;

void StartPair(sg::Host* server, sg::Host* client) {
  sg::Mailbox* up = sg::Mailbox::by_name(client->get_name() + "-up");
  sg::Mailbox* down = sg::Mailbox::by_name(client->get_name() + "-down");
  sg::Actor::create("echo", server, [=] {
    for (;;) down->put(up->get<Payload>(), kPayloadBytes);
  });
  sg::Actor::create("client", client, [=] {
    Payload payload{};
    for (;;) {
      up->put(&payload, kPayloadBytes);
      down->get<Payload>();
      meter.Tick(sg::Engine::get_clock);
    }
  });
}

void RunPingPong(const sg::Engine& engine, int client_count) {
  // The Constant network model has no links: its latency is --cfg=network/latency-factor.
  sg::NetZone* zone = sg::create_empty_zone("net");
  sg::Host* server = zone->create_host("server", 1e9)->seal();
  std::vector<sg::Host*> clients;
  for (int i = 0; i < client_count; ++i) {
    clients.push_back(zone->create_host("c" + std::to_string(i), 1e9)->seal());
  }
  zone->seal();
  for (sg::Host* client : clients) StartPair(server, client);
  meter.set_warmup(client_count);
  engine.run();
}

}  // namespace
}  // namespace dejanet::bench

int main(int argc, char** argv) {
  const simgrid::s4u::Engine engine(&argc, argv);  // Takes its own options out of argv.
  if (argc != 3 || std::string_view(argv[1]) != "pingpong" || std::atoi(argv[2]) <= 0) {
    std::fputs("Usage: simgrid_bench pingpong N [--cfg=...]\n", stderr);
    return 2;
  }
  dejanet::bench::RunPingPong(engine, std::atoi(argv[2]));
  return 1;  // The meter ends a good run.
}
