// The search of a running broker, on loopback.

#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using testing::HasSubstr;
using testing::Pair;

// The exit status and the output.
std::pair<int, std::string> Search(const std::string& address, const std::string& seeds = "1",
                                   const std::string& keys = "") {
  const Folder folder;
  const std::string scenario = "[swarm]\n[broker.live]\naddress = '" + address + "'\n" + keys;
  Process run({Dejanet(), "run", folder.Write("live.toml", scenario), "--seeds", seeds,
               "--keep-going", "--no-shrink", "--out", folder.Path("out")});
  // Its seeds take half of the usual patience in real time, even on an idle machine.
  Eventually([&] { return run.Exited(); });
  const int status = run.Wait();
  return {status, run.Output()};
}

std::string AddressOf(uint16_t port) { return "127.0.0.1:" + std::to_string(port); }

std::string Heard(const Server& server, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"mosquitto_sub", "-h", "127.0.0.1", "-p", std::to_string(server.port()), "-v"});
  return OutputOf(std::move(arguments));
}

TEST(LiveSearch, FindsNothingInOurBroker) {
  const Server server(Server::kOurs, "allow_anonymous true\n");
  EXPECT_THAT(Search(AddressOf(server.port()), "16"), Pair(0, HasSubstr("PASSED")));
}

TEST(LiveSearch, FindsBugsInMosquittoAndLeavesNothingBehind) {
  const Server server(Server::kMosquitto, "allow_anonymous true\nsys_interval 1\n");
  OutputOf({"mosquitto_pub", "-h", "127.0.0.1", "-p", std::to_string(server.port()), "-r", "-t",
            "~theirs", "-m", "kept", "-q", "1"});
  EXPECT_THAT(Search(AddressOf(server.port()), "64", "promise.slack = '6s'"),
              Pair(1, HasSubstr("broke rule")));
  // Mosquitto sends retained messages in the order of the filters.
  EXPECT_EQ(Heard(server, {"-t", "+/+/#", "-t", "~theirs", "-C", "1"}), "~theirs kept\n");
  EXPECT_TRUE(Eventually([&] {
    return Heard(server, {"-t", "$SYS/broker/clients/disconnected", "-C", "1"}).ends_with(" 0\n");
  }));
}

TEST(LiveSearch, SaysWhyItCannotBegin) {
  const ReservedPort closed;
  EXPECT_THAT(Search(AddressOf(closed.number())), Pair(2, HasSubstr("refused")));
  // This is loopback too, in a form that is not known for it.
  EXPECT_THAT(Search("[::ffff:127.0.0.1]:" + std::to_string(closed.number())),
              Pair(2, HasSubstr("add --remote")));
  const Server server(Server::kMosquitto, "allow_anonymous false\n");
  EXPECT_THAT(Search(AddressOf(server.port())), Pair(2, HasSubstr("give it a username")));
  EXPECT_THAT(Search(AddressOf(server.port()), "1", "username = 'u'\npassword.env = 'NO_SUCH'"),
              Pair(2, HasSubstr("the environment has no variable")));
}

}  // namespace
}  // namespace dejanet::interop
