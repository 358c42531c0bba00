// `dejanet broker` as its operator sees it: files, signals, limits and the log.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "gmock/gmock.h"
#include "tests/interop/peer.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using mqtt::Reason;
using testing::HasSubstr;

TEST(BrokerCommand, LoadsAFileLikeDebiansAndListsWhatItIgnores) {
  const Folder etc;
  const ReservedPort port;
  etc.Write("conf.d/README", "Only files that end in .conf count.\n");
  etc.Write("conf.d/local.conf", port.ListenerLine() + kAnonymous);
  etc.Write("lib/.keep", "");
  const std::string file = etc.Write(
      "mosquitto.conf", "# Local changes belong in conf.d.\n\npid_file " + etc.Path("pid") +
                            "\n\npersistence true\npersistence_location " + etc.Path("lib/") +
                            "\n\nlog_dest file " + etc.Path("log") + "\n\ninclude_dir " +
                            etc.Path("conf.d") + "\n");
  Process broker({Dejanet(), "broker", "-c", file});
  broker.Await("mosquitto.conf:3: ignored option pid_file");
  broker.Await("mosquitto.conf:8: ignored option log_dest");
  broker.Await("running");
  EXPECT_TRUE(Peers(port.number()).Join().AnswersPing());

  Process second({Dejanet(), "broker", "-c",
                  etc.Write("second.conf",
                            "listener 0 127.0.0.1\npersistence true\n"
                            "persistence_location " +
                                etc.Path("lib"))});
  EXPECT_EQ(second.Wait(), 2);
  EXPECT_THAT(second.Output(), HasSubstr("in use"));
}

TEST(BrokerCommand, WithNoFileListensOnLoopbackOnly) {
  // The standard port may be taken, so either outcome will do.
  Process broker({Dejanet(), "broker"});
  broker.Await(" on 127.0.0.1");
  EXPECT_THAT(broker.Output(), HasSubstr("1883"));
}

TEST(BrokerCommand, RefusesBadInputWithItsCause) {
  const Folder folder;
  const Server occupant(Server::kOurs, "");
  const std::string missing = folder.Path("missing");
  const std::pair<std::string, std::string> cases[] = {
      {"max_queued_messages many", "bad.conf:2: max_queued_messages"},
      {"plugin auth.so", "plugin"},
      {"acl_fiel rules", "bad.conf:2: acl_fiel: unknown option"},
      {"password_file " + missing, "missing: No such file"},
      {"acl_file " + missing, "missing: No such file"},
      {"certfile " + missing + "\nkeyfile " + missing, "missing: No such file"},
      {"include_dir " + missing, "missing: No such file"},
      {"persistence true\npersistence_location " + missing, "No such file"},
      {"listener " + std::to_string(occupant.port()) + " 127.0.0.1", "address in use"},
  };
  for (const auto& [text, cause] : cases) {
    Process broker(
        {Dejanet(), "broker", "-c", folder.Write("bad.conf", "listener 0 127.0.0.1\n" + text)});
    EXPECT_EQ(broker.Wait(), 2) << text;
    EXPECT_THAT(broker.Output(), HasSubstr(cause));
  }
  for (const std::string& file : {missing, std::string()}) {
    EXPECT_EQ(Process({Dejanet(), "broker", "-c", file}).Wait(), 2);
  }
}

TEST(BrokerCommand, RefusesAnonymousClientsUntilAGoodFileAllowsThem) {
  Server server(Server::kOurs, "");
  Peers peers(server.port());
  EXPECT_FALSE(peers.Connect().Admitted());
  server.Reload(kAnonymous);
  Peer& early = peers.Join();
  server.Reload("allow_anonymous false\nmax_conn_rate fast\n", "keeping the old settings");
  server.process().Await("broker.conf:4");
  EXPECT_TRUE(peers.Connect().Admitted());
  EXPECT_TRUE(early.AnswersPing());
}

TEST(BrokerCommand, ReadsPasswordAndAclFilesAgainOnSighup) {
  const Folder folder;
  const std::string passwords = folder.Path("passwords");
  OutputOf({"mosquitto_passwd", "-c", "-b", passwords, "ada", "first"});
  const std::string options = "password_file " + passwords + "\nacl_file " +
                              folder.Write("acl", "user ada\ntopic write old\n") + "\n";
  Server server(Server::kOurs, options);
  Peers peers(server.port());
  Peer& ada = peers.Join({.username = "ada", .password = "first"});
  const auto may_publish = [&](std::string_view topic) {
    ada.Send(Bytes(mqtt::Publish{.topic = topic, .qos = mqtt::Qos::kAtLeastOnce, .packet_id = 1}));
    const auto* puback = ada.Next<mqtt::Puback>();
    return puback != nullptr && !IsFailure(puback->reason);
  };
  EXPECT_TRUE(may_publish("old"));
  EXPECT_FALSE(may_publish("new"));
  EXPECT_FALSE(peers.Connect({.username = "ada", .password = "wrong"}).Admitted());
  EXPECT_FALSE(peers.Connect({.username = "bob", .password = "second"}).Admitted());

  OutputOf({"mosquitto_passwd", "-b", passwords, "bob", "second"});
  folder.Write("acl", "user ada\ntopic write new\n");
  server.Reload(options);
  EXPECT_FALSE(may_publish("old"));
  EXPECT_TRUE(may_publish("new"));
  Peer& bob = peers.Join({.username = "bob", .password = "second"});

  OutputOf({"mosquitto_passwd", "-b", passwords, "ada", "changed"});
  server.Reload(options);
  EXPECT_EQ(ada.Dismissal(), Reason::kNotAuthorized);
  EXPECT_TRUE(bob.AnswersPing());
}

TEST(BrokerCommand, ANewCaFileClosesOnlyThoseWhomItDoesNotAdmit) {
  const Folder folder;
  const Certificate kept;
  const Certificate removed;
  const std::string both = ReadTextFile(kept.file).value() + ReadTextFile(removed.file).value();
  const std::string options = Carrier{.tls = true}.Options() + kAnonymous +
                              "require_certificate true\ncafile " + folder.Write("ca", both) + "\n";
  Server server(Server::kOurs, options);
  const auto showing = [&](const Certificate& own) {
    const mqtt::ClientLayerSettings settings{.host = "127.0.0.1",
                                             .tls = true,
                                             .cafile = TheCertificate().file,
                                             .certfile = own.file,
                                             .keyfile = own.key};
    return Peers(server.port(), mqtt::ClientLayers::Load(settings, ReadTextFile).value());
  };
  Peers welcome = showing(kept);
  Peers unwelcome = showing(removed);
  Peer& staying = welcome.Join();
  Peer& leaving = unwelcome.Join();
  server.Reload(options);
  EXPECT_TRUE(leaving.AnswersPing());

  folder.Write("ca", ReadTextFile(kept.file).value());
  server.Reload(options);
  EXPECT_FALSE(leaving.AnswersPing());
  EXPECT_TRUE(staying.AnswersPing());
  EXPECT_FALSE(unwelcome.Connect().Admitted());
}

TEST(BrokerCommand, StartedAsRootBecomesItsUserBeforeOpeningTheJournal) {
  constexpr uid_t kNobody = 65534;
  const Folder folder;
  if (geteuid() != 0 || chown(folder.Path("").c_str(), kNobody, kNobody) != 0) {
    GTEST_SKIP() << "this takes root";
  }
  const ReservedPort port;
  // By relative paths, since the folders above may be closed to that user.
  const auto start_as = [&](const std::string& user) {
    folder.Write("conf", "user " + user + "\npersistence true\n" + port.ListenerLine());
    return Process({"env", "-C", folder.Path(""), Dejanet(), "broker", "-c", "conf"});
  };
  Process stranger = start_as("no-such-user");
  EXPECT_EQ(stranger.Wait(), 2);
  EXPECT_THAT(stranger.Output(), HasSubstr("no such user"));

  Process broker = start_as("nobody");
  broker.Await(" running");
  const std::string status =
      ReadTextFile("/proc/" + std::to_string(broker.pid()) + "/status").value();
  EXPECT_THAT(status, HasSubstr("Uid:\t65534\t65534\t65534\t65534\n"));
  EXPECT_THAT(status, HasSubstr("Gid:\t65534\t65534\t65534\t65534\n"));
  EXPECT_THAT(status, testing::ContainsRegex("CapPrm:\t0000000000000[04]00\n"));
  struct stat journal{};
  ASSERT_EQ(stat(folder.Path("dejanet.journal.0").c_str(), &journal), 0);
  EXPECT_EQ(journal.st_uid, kNobody);

  folder.Write("conf", ReadTextFile(folder.Path("conf")).value() + kAnonymous);
  broker.Signal(SIGHUP);
  broker.Await("reloaded");
  EXPECT_TRUE(Peers(port.number()).Join().AnswersPing());
}

TEST(BrokerCommand, StartedAsRootWithNoUserGivesUpRootOnceItsFilesAreOpen) {
  const Folder folder;
  constexpr uid_t kNobody = 65534;
  if (geteuid() != 0 || chown(folder.Write("probe", "").c_str(), kNobody, kNobody) != 0) {
    GTEST_SKIP() << "this takes root";
  }
  const ReservedPort port;
  Process broker({Dejanet(), "broker", "-c",
                  folder.Write("conf", port.ListenerLine() + kAnonymous + "acl_file " +
                                           folder.Write("acl", "topic #") + "\n")});
  broker.Await("SIGHUP will not work");
  broker.Await(" running");
  EXPECT_THAT(ReadTextFile("/proc/" + std::to_string(broker.pid()) + "/status").value(),
              testing::ContainsRegex("Uid:(\t[1-9][0-9]*){4}\n"));
  EXPECT_TRUE(Peers(port.number()).Join().AnswersPing());
}

TEST(BrokerCommand, ServesWhileNobodyReadsItsLogAndSaysWhatItLeftOut) {
  const Folder folder;
  const ReservedPort port;
  const std::string pipe = folder.Path("log");
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  const Descriptor reader(open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string log;
  const auto logs = [&](std::string_view text) {
    return Eventually([&] {
      std::array<char, 1 << 16> chunk{};
      log.append(chunk.data(),
                 std::max<ssize_t>(read(reader.get(), chunk.data(), chunk.size()), 0));
      return log.find(text) != std::string::npos;
    });
  };
  const Process broker({"sh", "-c", R"(exec "$0" broker -c "$1" 2>"$2")", Dejanet(),
                        folder.Write("conf", port.ListenerLine() + kAnonymous), pipe});
  ASSERT_TRUE(logs(" running"));
  Peers peers(port.number());
  // Each takes over from the last, for two lines of the log.
  for (int i = 0; i < 4000; ++i) peers.Join({.client_id = std::string(100, 'x')});
  EXPECT_TRUE(logs("lines of this log were left out"));
}

TEST(BrokerCommand, OutlivesMosquittosOtherSignals) {
  Server server(Server::kOurs, kAnonymous);
  server.process().Signal(SIGUSR1);
  server.process().Signal(SIGUSR2);
  EXPECT_TRUE(Peers(server.port()).Join().AnswersPing());
}

TEST(BrokerCommand, SaysGoodbyeOnSigtermAndSigint) {
  for (const int signal : {SIGTERM, SIGINT}) {
    Server server(Server::kOurs, kAnonymous);
    Peers peers(server.port());
    Peer& peer = peers.Join();
    server.process().Signal(signal);
    EXPECT_EQ(peer.Dismissal(), Reason::kServerShuttingDown);
    EXPECT_EQ(server.process().Wait(), 0);
  }
}

class ConnectionRate : public testing::TestWithParam<Carrier> {
 protected:
  std::string Options(const std::string& burst) const {
    return GetParam().Options() + kAnonymous + "max_conn_rate 1/1s\nmax_conn_burst " + burst + "\n";
  }

  // Opens `count` connections at once, and gives a letter for each: Admitted or Refused. A token
  // comes each second, so a slower volley proves nothing, and gives an empty string.
  static std::string Volley(Peers& peers, int count, std::vector<Peer*>& admitted) {
    const Time start = BootTime();
    std::vector<Peer*> volley;
    while (count-- > 0) volley.push_back(&peers.Connect());
    std::string outcomes;
    for (Peer* peer : volley) {
      outcomes += peer->Admitted() ? 'A' : 'R';
      if (outcomes.back() == 'A') admitted.push_back(peer);
    }
    return BootTime() - start < std::chrono::seconds(1) ? outcomes : "";
  }
};
INSTANTIATE_TEST_SUITE_P(Over, ConnectionRate, EveryCarrier(), testing::PrintToStringParamName());

TEST_P(ConnectionRate, IsLimitedAndANewBurstAppliesOnSighup) {
  for (int attempt = 0; attempt < 20; ++attempt) {
    Server server(Server::kOurs, Options("1/1m"));
    Peers peers(server.port(), GetParam());
    std::vector<Peer*> admitted;
    const std::string first = Volley(peers, 3, admitted);
    // A longer sleep changes nothing, as the bucket holds one token, until the burst renews.
    const Time start = BootTime();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    const std::string second = Volley(peers, 2, admitted);
    if (first.empty() || second.empty() || BootTime() - start > std::chrono::seconds(50)) continue;
    EXPECT_EQ(first, "AAR");
    EXPECT_EQ(second, "AR");
    server.process().Await("listener_accept_throttled_due_to_quota_exceeded");

    server.Reload(Options("20/1m"));
    Volley(peers, 10, admitted);
    EXPECT_EQ(admitted.size(), 13);
    for (Peer* peer : admitted) EXPECT_TRUE(peer->AnswersPing());
    return;
  }
  FAIL() << "in 20 attempts, three connections never took under a second";
}

}  // namespace
}  // namespace dejanet::interop
