// `dejanet broker` beside journal files that are not as it left them.

#include <csignal>
#include <filesystem>

#include "gmock/gmock.h"
#include "tests/interop/peer.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class JournalFiles : public testing::Test {
 protected:
  Process Start() const { return Process({Dejanet(), "broker", "-c", conf_}); }

  // Leaves retained messages in several groups, and gives the name of the bank that holds them.
  std::string FillAndEnd(int signal, size_t payload_size) {
    Process broker = Start();
    broker.Await(" running");
    {
      Peers peers(port_.number());
      Peer& peer = peers.Join();
      for (const char* topic : {"a", "b", "c"}) {
        peer.Send(Bytes(mqtt::Publish{topic, std::string(payload_size, 'x'),
                                      mqtt::Qos::kAtLeastOnce, /*retain=*/true, /*dup=*/false, 1}));
        EXPECT_NE(peer.Next<mqtt::Puback>(), nullptr);
      }
    }
    broker.Signal(signal);
    broker.Wait();
    return journal_ + (fs::file_size(journal_ + ".0") > 0 ? ".0" : ".1");
  }

  void ExpectRefusal(const std::string& cause) const {
    for (int attempt = 0; attempt < 2; ++attempt) {
      Process broker = Start();
      EXPECT_EQ(broker.Wait(), 2);
      EXPECT_THAT(broker.Output(), HasSubstr(cause));
    }
  }

  void RemoveBanks() const {
    for (const char* bank : {".0", ".1"}) fs::remove(journal_ + bank);
  }

  Folder folder_;
  ReservedPort port_;
  std::string journal_ = folder_.Path("dejanet.journal");
  std::string conf_ = folder_.Write("conf", port_.ListenerLine() + kAnonymous +
                                                "persistence true\npersistence_location " +
                                                folder_.Path("") + "\n");
};

TEST_F(JournalFiles, OneThatIsMissingEmptiedOrCutIsRefused) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    // The larger messages cause a compaction.
    for (const size_t payload_size : {100, 600'000}) {
      const std::string bank = FillAndEnd(signal, payload_size);
      const uintmax_t size = fs::file_size(bank);
      for (const uintmax_t left : {size - 1, size / 2, uintmax_t{20}, uintmax_t{0}}) {
        fs::resize_file(bank, left);
        ExpectRefusal("is missing, or shorter than it was");
      }
      fs::remove(bank);
      ExpectRefusal("is missing, or shorter than it was");
      RemoveBanks();
    }
  }
}

TEST_F(JournalFiles, WhatIsLeftCanBeAcceptedOnPurpose) {
  const std::string bank = FillAndEnd(SIGKILL, 100);
  fs::resize_file(bank, fs::file_size(bank) - 1);
  fs::remove(journal_ + ".lengths");
  Process broker = Start();
  broker.Await(" running");
  Peers peers(port_.number());
  Peer& peer = peers.Join();
  peer.Send(SubscribeTo("b"));
  EXPECT_NE(peer.Next<mqtt::Suback>(), nullptr);
  EXPECT_NE(peer.Next<mqtt::Publish>(), nullptr);
}

TEST_F(JournalFiles, TheEmptyHalfOfFormat1AloneIsRefused) {
  folder_.Write("dejanet.journal.1", "");
  ExpectRefusal("is missing, or shorter than it was");
}

TEST_F(JournalFiles, AFirstStartBesideMosquittosDatabaseIsRefused) {
  const std::string database = folder_.Write("mosquitto.db", "sessions");
  ExpectRefusal("Then move that file away");
  fs::remove(database);
  FillAndEnd(SIGTERM, 100);
  folder_.Write("mosquitto.db", "sessions");
  Start().Await(" running");
}

}  // namespace
}  // namespace dejanet::interop
