// testdata/format1.journal is bank 0 as the first release of the format wrote it. Every later
// version must read it, so it is never written again.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <string>

#include "dejanet/sim/disk.h"
#include "tests/unit/broker/simulated_broker.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class JournalFormat : public SimulatedBroker {
 protected:
  static constexpr char kName[] = "dejanet.journal";

  absl::Status StartFromFile() {
    server_ = &sim_.AddNode("broker", [](Node& /*node*/) {});
    server_->disk().SetContents(kName, 0, file_);
    broker_ = &server_->Make<std::optional<Broker>>();
    return broker_->emplace(server_->loop(), BrokerSettings{.persistence = true}).Start();
  }

  RawClient& Return(std::string_view client_id) {
    RawClient& client = clients_.emplace_back();
    client.connection = *clients_node_.loop().Connect("broker", 1883, client);
    client.Say(
        Connect{.clean_start = false,
                .client_id = client_id,
                .properties = With(PropertyId::kSessionExpiryInterval, UINT32_MAX).properties()});
    sim_.RunFor(seconds(1));
    return client;
  }

  std::ifstream stream_{"tests/unit/broker/testdata/format1.journal", std::ios::binary};
  std::string file_{std::istreambuf_iterator<char>(stream_), {}};
};

// It holds an offline receiver with a message at each stage, a sender's open QoS 2 exchange, a
// retained message, and the will of a client that was connected.
TEST_F(JournalFormat, OneIsStillRead) {
  ASSERT_TRUE(StartFromFile().ok());
  sim_.RunFor(seconds(1));
  EXPECT_EQ(broker().stats().sessions, 2);
  EXPECT_EQ(broker().stats().subscriptions, 2);
  EXPECT_EQ(broker().stats().retained, 1);
  Return("sender").Say(Publish{"t", "released", kQos2, false, true, 2});
  EXPECT_THAT(
      Return("receiver").heard,
      ElementsAre(StartsWith("CONNACK session-present"), "PUBREL id=1",
                  "PUBLISH qos=1 id=2 dup subscription=7 \"t\" 4 bytes",
                  AllOf(StartsWith("PUBLISH qos=1 id=3 expiry="), EndsWith("\"s\" 6 bytes")),
                  "PUBLISH qos=1 id=4 subscription=7 \"t\" 3 bytes"));
}

TEST_F(JournalFormat, DamageIsARefusalThatLeavesTheFileAlone) {
  file_.at(file_.size() / 2) ^= 1;
  const absl::Status status = StartFromFile();
  EXPECT_TRUE(absl::IsDataLoss(status));
  EXPECT_THAT(std::string(status.message()), HasSubstr("dejanet.journal.0 is damaged at byte"));
  sim_.RunFor(seconds(1));
  EXPECT_EQ(server_->disk().writes(), 0);
  EXPECT_TRUE(broker().stopped());
}

TEST_F(JournalFormat, AnUpdateCannotMoveTheJournal) {
  ASSERT_TRUE(StartFromFile().ok());
  EXPECT_FALSE(broker().Update({}).ok());
  EXPECT_TRUE(broker().Update({.max_queued_messages = 5, .persistence = true}).ok());
}

}  // namespace
}  // namespace dejanet::mqtt
