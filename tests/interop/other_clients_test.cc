// Other people's clients against `dejanet broker`: Debian's mosquitto_pub, mosquitto_sub and Paho.

#include <MQTTClient.h>

#include <csignal>
#include <string>
#include <vector>

#include "tests/interop/carrier.h"
#include "tests/interop/server.h"

namespace dejanet::interop {
namespace {

using Words = std::vector<std::string>;

Words Command(const std::string& program, const Server& server, const Words& rest) {
  // Into a file, they would otherwise print nothing until they end.
  Words words = {"stdbuf", "-oL", program, "-h", "127.0.0.1", "-p", std::to_string(server.port())};
  words.insert(words.end(), rest.begin(), rest.end());
  return words;
}

class MosquittoClients : public testing::TestWithParam<Carrier> {};
INSTANTIATE_TEST_SUITE_P(Over, MosquittoClients, testing::Values(Carrier{}, Carrier{.tls = true}),
                         testing::PrintToStringParamName());

TEST_P(MosquittoClients, ExchangeLiveAndRetainedMessagesAtEachVersionAndQos) {
  const Server server(Server::kOurs, GetParam().Options() + kAnonymous);
  for (const std::string version : {"311", "5"}) {
    for (const std::string qos : {"0", "1", "2"}) {
      const std::string topic = version + "/" + qos;
      const auto command = [&](const std::string& program, Words words) {
        words.insert(words.end(), {"-V", version, "-q", qos, "-t", topic});
        if (GetParam().tls) words.insert(words.end(), {"--cafile", TheCertificate().file});
        return Command(program, server, words);
      };
      Process live(command("mosquitto_sub", {"-d", "-C", "1", "-F", "got %t %q %r %p"}));
      live.Await("Subscribed (mid: 1): " + qos);
      OutputOf(command("mosquitto_pub", {"-r", "-m", "hello"}));
      live.Await("got " + topic + " " + qos + " 0 hello\n");
      EXPECT_EQ(live.Wait(), 0);
      EXPECT_EQ(OutputOf(command("mosquitto_sub", {"-C", "1", "-F", "%q %r %p"})),
                qos + " 1 hello\n");
    }
  }
}

TEST(MosquittoClient, ResumesItsSessionAndLeavesItsWill) {
  const Server server(Server::kOurs, kAnonymous);
  for (const std::string version : {"311", "5"}) {
    const auto subscriber = [&](Words words) {
      words.insert(words.end(), {"-V", version, "-c", "-i", version, "-q", "1", "-t", version});
      return Command("mosquitto_sub", server, words);
    };
    OutputOf(subscriber({"-E"}));
    Process doomed(Command("mosquitto_sub", server,
                           {"-V", version, "-d", "-t", "x", "--will-topic", version,
                            "--will-payload", "gone", "--will-qos", "1"}));
    doomed.Await("Subscribed");
    doomed.Signal(SIGKILL);
    EXPECT_EQ(OutputOf(subscriber({"-C", "1"})), "gone\n");
  }
}

TEST(MosquittoClient, SeesTheMqtt5PropertiesThatItSent) {
  const Server server(Server::kOurs, kAnonymous);
  OutputOf(Command("mosquitto_pub", server,
                   {"-V", "5", "-q", "1", "-r", "-t", "ask", "-m", "?", "-D", "publish",
                    "response-topic", "answer", "-D", "publish", "user-property", "unit", "K"}));
  EXPECT_EQ(OutputOf(Command("mosquitto_sub", server,
                             {"-V", "5", "-t", "ask", "-C", "1", "-F", "%R %P"})),
            "answer unit:K\n");
}

class Paho {
 public:
  Paho(const Server& server, Carrier carrier, int version) : five_(version == MQTTVERSION_5) {
    const std::string url = carrier.name() + "://127.0.0.1:" + std::to_string(server.port());
    MQTTClient_createOptions creation = MQTTClient_createOptions_initializer;
    creation.MQTTVersion = version;
    EXPECT_EQ(MQTTClient_createWithOptions(&client_, url.c_str(), "paho",
                                           MQTTCLIENT_PERSISTENCE_NONE, nullptr, &creation),
              MQTTCLIENT_SUCCESS);
    MQTTClient_SSLOptions tls = MQTTClient_SSLOptions_initializer;
    MQTTClient_connectOptions options = MQTTClient_connectOptions_initializer;
    options.MQTTVersion = version;
    (five_ ? options.cleanstart : options.cleansession) = 1;
    if (five_) options.cleansession = 0;
    if (carrier.tls) {
      tls.trustStore = TheCertificate().file.c_str();
      options.ssl = &tls;
    }
    EXPECT_EQ(five_ ? Code(MQTTClient_connect5(client_, &options, nullptr, nullptr))
                    : MQTTClient_connect(client_, &options),
              0);
  }
  ~Paho() {
    MQTTClient_disconnect(client_, 0);
    MQTTClient_destroy(&client_);
  }

  // Publishes to its own subscription.
  void ExpectEcho(const std::string& payload, int qos) {
    const int size = static_cast<int>(payload.size());
    MQTTClient_deliveryToken token = 0;
    ASSERT_GE(five_ ? Code(MQTTClient_subscribe5(client_, "echo", qos, nullptr, nullptr))
                    : MQTTClient_subscribe(client_, "echo", qos),
              0);
    ASSERT_EQ(five_ ? Code(MQTTClient_publish5(client_, "echo", size, payload.data(), qos, 0,
                                               nullptr, &token))
                    : MQTTClient_publish(client_, "echo", size, payload.data(), qos, 0, &token),
              0);
    char* topic = nullptr;
    int topic_size = 0;
    MQTTClient_message* message = nullptr;
    const auto patience = std::chrono::milliseconds(kPatience).count();
    MQTTClient_receive(client_, &topic, &topic_size, &message, patience);
    ASSERT_NE(message, nullptr);
    EXPECT_EQ(message->qos, qos);
    EXPECT_TRUE(std::string(static_cast<char*>(message->payload), message->payloadlen) == payload);
    MQTTClient_freeMessage(&message);
    MQTTClient_free(topic);
    EXPECT_EQ(MQTTClient_waitForCompletion(client_, token, patience), MQTTCLIENT_SUCCESS);
  }

 private:
  static int Code(MQTTResponse response) {
    MQTTResponse_free(response);
    return response.reasonCode;
  }

  bool five_;
  MQTTClient client_ = nullptr;
};

class PahoClient : public testing::TestWithParam<Carrier> {};
INSTANTIATE_TEST_SUITE_P(Over, PahoClient, EveryCarrier(), testing::PrintToStringParamName());

TEST_P(PahoClient, ExchangesMessagesAtEachVersionAndQos) {
  const Server server(Server::kOurs, GetParam().Options() + kAnonymous);
  for (const int version : {MQTTVERSION_3_1_1, MQTTVERSION_5}) {
    Paho paho(server, GetParam(), version);
    for (const int qos : {0, 1, 2}) paho.ExpectEcho(std::string(1 + qos * 1000, 'p'), qos);
  }
}

}  // namespace
}  // namespace dejanet::interop
