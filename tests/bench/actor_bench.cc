// Usage: actor_bench WRITES [JOBS]
// Checks an actor model whose parties hold strings and maps, as real ones do: two clients write to
// a primary, which answers once its backup has the write. Prints the states per CPU second.

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "dejanet/model/explore/actor_model.h"
#include "tests/bench/check_rate.h"

namespace {

namespace explore = dejanet::explore;
using explore::EventKind;

constexpr explore::ActorId kPrimary = 0;
constexpr explore::ActorId kBackup = 1;

struct Write {
  void Encode(explore::Encoder& out) const { out.Add(client, key, value); }

  explore::ActorId client = 0;
  std::string key;
  std::string value;
};

struct Server {
  using Message = Write;

  void Step(const explore::Event<Write>& event, explore::Effects<Write>& out) {
    if (event.kind != EventKind::kMessage) return;
    const Write& write = event.message;
    if (event.peer == kBackup) return out.Send(write.client, write);
    table[write.key] = write.value;
    out.Send(event.peer == kPrimary ? kPrimary : kBackup, write);
  }
  void Encode(explore::Encoder& out) const {
    out.Add(table.size());
    for (const auto& [key, value] : table) out.Add(key, value);
  }

  std::map<std::string, std::string> table;
};

// Sends its next write again after a disconnect.
struct Client {
  using Message = Write;

  void Step(const explore::Event<Write>& event, explore::Effects<Write>& out) {
    if (unanswered.empty()) return;
    if (event.kind == EventKind::kMessage) {
      if (event.message.value != unanswered.back().value) return;
      unanswered.pop_back();
    }
    if (!unanswered.empty()) out.Send(kPrimary, unanswered.back());
  }
  void Encode(explore::Encoder& out) const { out.Add(unanswered); }

  std::vector<Write> unanswered;
};

auto Replication(int writes) {
  explore::ActorModel<Server, Client> model;
  const auto primary = model.Add("primary", Server());
  const auto backup = model.Add("backup", Server());
  model.Link(primary, backup);
  for (const explore::ActorId id : {2, 3}) {
    const std::string name = "client " + std::to_string(id);
    Client client;
    for (int i = 0; i < writes; ++i) {
      client.unanswered.push_back({id, "building/sensors/" + std::to_string(i),
                                   "reading " + std::to_string(i) + " of " + name});
    }
    model.Link(primary, model.Add(name, client), {.disconnects = 1});
  }
  model.AtRest("agree", [=](const auto& all) { return all[primary].table == all[backup].table; });
  return model;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const explore::Result result =
      explore::Check(Replication(std::atoi(argv[1])), {.jobs = argc > 2 ? std::atoi(argv[2]) : 0});
  return PrintRate(result);
}
