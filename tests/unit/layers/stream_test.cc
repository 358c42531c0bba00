// The layers by themselves, between two simulated nodes.

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/core/layers/layers.h"
#include "dejanet/core/layers/tls.h"
#include "dejanet/core/layers/websocket.h"
#include "dejanet/harness/loop_judge.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/sim/sim.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace dejanet {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

using Stacker = std::function<void(Connection&)>;

struct End final : Handler {
  void OnEvent(Connection& from, const Event& event) override {
    if (from.is_listener()) return;
    if (Is<event::Open>(event)) {
      connection = &from;
      if (stack) stack(from);
    } else if (Is<event::Read>(event) && consumes) {
      heard_goodbye |= std::get<event::Read>(event).count == 0;
      got += from.received();
      from.Consume(from.received().size());
    } else if (const auto* message = std::get_if<event::WsMessage>(&event)) {
      messages.emplace_back(message->bytes);
    } else if (const auto* failure = std::get_if<event::Failure>(&event)) {
      error = failure->error;
      detail = failure->detail;
    } else if (Is<event::Close>(event)) {
      connection = nullptr;
    }
    if (!Is<event::Read>(event) && !Is<event::Write>(event)) log.append(NameOf(event)) += ' ';
  }

  Stacker stack;
  ConnectionOptions options;
  bool consumes = true;
  bool heard_goodbye = false;
  Connection* connection = nullptr;
  std::string log;
  std::string got;
  std::vector<std::string> messages;
  Error error = Error::kNone;
  std::string detail;
};

struct Pair {
  explicit Pair(Stacker server_stack, Stacker client_stack, uint64_t seed = 1) : source(seed) {
    server.stack = std::move(server_stack);
    client.stack = std::move(client_stack);
    JudgeLoops(sim);
  }
  ~Pair() { EXPECT_FALSE(sim.violation()) << sim.violation().value_or(Violation()).detail; }

  // Returns before the handshake has begun.
  void Start() {
    sim.AddNode("server", [this](Node& node) {
      ASSERT_TRUE(node.loop().Listen("", 1, server, server.options).ok());
    });
    sim.AddNode("client", [this](Node& node) {
      ASSERT_TRUE(node.loop().Connect("server", 1, client, client.options).ok());
    });
  }
  void Send(End& from, const std::string& bytes) {
    ASSERT_TRUE(from.connection != nullptr && from.connection->Send(bytes));
    sim.RunUntilIdle();
  }
  void StartAndSend(const std::string& bytes) {
    Start();
    Send(client, bytes);
  }

  End server;
  End client;
  SeededSource source;
  Sim sim{source};
};

Stacker TlsServer(const CertificateSpec& certificate = {"server"}, bool require = false) {
  return [context = TlsContext::ForServer(TestCredentials(certificate), require).value()](
             Connection& connection) { StackTlsServer(connection, context); };
}

Stacker TlsClient(const std::string& name = "server",
                  const TlsCredentials& credentials = {.authorities = TestAuthority()}) {
  return [name, context = TlsContext::ForClient(credentials).value()](Connection& connection) {
    StackTlsClient(connection, context, name);
  };
}

void WsClient(Connection& connection) { StackWebSocketClient(connection, "server", "/mqtt"); }

// The parameter's bits are TLS and WebSocket.
class StackTest : public testing::TestWithParam<int> {
 protected:
  static Stacker Join(const Stacker& tls, const Stacker& websocket) {
    return [=](Connection& connection) {
      if ((GetParam() & 1) != 0) tls(connection);
      if ((GetParam() & 2) != 0) websocket(connection);
    };
  }

  Stacker server_ = Join(TlsServer(), StackWebSocketServer);
  Stacker client_ = Join(TlsClient(), WsClient);
};

INSTANTIATE_TEST_SUITE_P(TlsWsWss, StackTest, testing::Values(1, 2, 3));

std::string Numbers(size_t size) {
  std::string text;
  while (text.size() < size) text += std::to_string(text.size()) + ",";
  return text.substr(0, size);
}

TEST_P(StackTest, DeliversEverythingBeforeCloseHoweverItIsSplit) {
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    Pair pair(server_, client_, seed);
    pair.sim.faults().Enable({.delays = true, .splits = true});
    pair.Start();
    std::string sent;
    for (const size_t size : {1, 125, 126, 16'384, 65'536, 3}) {
      ASSERT_TRUE(pair.client.connection->Send(Numbers(size)));
      sent += Numbers(size);
      if (seed % 2 == 0) pair.sim.RunUntilIdle();
    }
    pair.client.connection->Drain();
    pair.sim.RunUntilIdle();
    EXPECT_TRUE(pair.server.got == sent) << seed;
    EXPECT_THAT(pair.server.log, EndsWith("CLOSE "));
    EXPECT_EQ(pair.server.error, Error::kNone);
  }
}

TEST_P(StackTest, KeepsTheLastRecordWhenTheStreamIsCutWithoutAGoodbye) {
  Pair pair(server_, client_);
  pair.StartAndSend("first,");
  ASSERT_TRUE(pair.client.connection->Send("last"));
  pair.sim.RunFor(1us);
  pair.client.connection->Close();
  pair.sim.RunUntilIdle();
  EXPECT_EQ(pair.server.got, "first,last");
  EXPECT_EQ(pair.server.connection, nullptr);
}

TEST_P(StackTest, APausedReaderIsNotClosedUnderItsUnreadBytes) {
  Pair pair(server_, client_);
  pair.server.consumes = false;
  pair.server.options.receive_cap = 4;
  pair.StartAndSend("ab");
  ASSERT_TRUE(pair.client.connection->Send("cd"));
  pair.client.connection->Drain();
  pair.sim.RunFor(1s);
  ASSERT_NE(pair.server.connection, nullptr);
  EXPECT_EQ(pair.server.connection->received(), "abcd");
  pair.server.connection->Consume(4);
  pair.sim.RunUntilIdle();
  EXPECT_EQ(pair.server.connection, nullptr);
}

TEST_P(StackTest, CapsHoldThroughTheStack) {
  constexpr size_t kCap = 20'000;
  Pair pair(server_, client_);
  pair.server.consumes = false;
  pair.server.options.receive_cap = pair.client.options.send_cap = kCap;
  pair.StartAndSend("");
  std::string sent;
  while (pair.client.connection->Send(Numbers(5000)) && sent.size() < 100 << 20) {
    sent += Numbers(5000);
    pair.sim.RunFor(10ms);
  }
  EXPECT_LE(pair.client.connection->unsent(), kCap);
  EXPECT_LE(pair.server.connection->received().size(), 3 * kCap);
  EXPECT_TRUE(pair.server.connection->full());

  pair.server.consumes = true;
  pair.server.got = pair.server.connection->received();
  pair.server.connection->Consume(pair.server.got.size());
  pair.sim.RunUntilIdle();
  pair.Send(pair.client, "end");
  EXPECT_TRUE(pair.server.got == sent + "end");
}

TEST(Stack, EventsComeInOrder) {
  const auto both = [](const Stacker& tls, const Stacker& websocket) -> Stacker {
    return [=](Connection& connection) { tls(connection), websocket(connection); };
  };
  Pair pair(both(TlsServer(), StackWebSocketServer), both(TlsClient(), WsClient));
  pair.StartAndSend("hello");
  pair.client.connection->Drain();
  pair.sim.RunUntilIdle();
  EXPECT_EQ(pair.client.log, "OPEN RESOLVE TLS_HS WS_OPEN CONNECT CLOSE ");
  EXPECT_EQ(pair.server.log, "OPEN ACCEPT TLS_HS WS_OPEN WS_MSG WS_CTL CLOSE ");
}

TEST_P(StackTest, OnlyDrainingSaysGoodbye) {
  for (const bool drain : {true, false}) {
    Pair pair(server_, client_);
    pair.StartAndSend("hello");
    if (drain) {
      pair.client.connection->Drain();
    } else {
      pair.client.connection->Close();
    }
    pair.sim.RunUntilIdle();
    EXPECT_EQ(pair.server.heard_goodbye, drain);
  }
}

// Why the client gave up, or nothing if its bytes got through.
std::string Refusal(const Stacker& server, const Stacker& client) {
  Pair pair(server, client);
  pair.StartAndSend("secret");
  EXPECT_EQ(pair.server.got, pair.client.detail.empty() ? "secret" : "");
  EXPECT_EQ(pair.client.error, pair.client.detail.empty() ? Error::kNone : Error::kCertificate);
  return pair.client.detail;
}

TEST(Tls, VerifiesTheNameOrAddress) {
  EXPECT_THAT(Refusal(TlsServer({"other"}), TlsClient()), HasSubstr("hostname mismatch"));
  EXPECT_EQ(Refusal(TlsServer({"*.example.org"}), TlsClient("Mqtt.example.org.")), "");
  EXPECT_EQ(Refusal(TlsServer({"::1"}), TlsClient("::1")), "");
  EXPECT_THAT(Refusal(TlsServer({"10.0.0.1"}), TlsClient("10.0.0.2")), HasSubstr("IP address"));
  EXPECT_THAT(Refusal(TlsServer(), TlsClient("")), HasSubstr("host name"));
}

TEST(Tls, VerifiesTheSignerAndTheDatesByThePortsClock) {
  using std::chrono::year;
  EXPECT_THAT(Refusal(TlsServer({"server", "rogue"}), TlsClient()), HasSubstr("local issuer"));
  const auto valid = [](auto from, auto until) {
    return Refusal(TlsServer({.name = "server", .valid_from = from, .valid_until = until}),
                   TlsClient());
  };
  EXPECT_EQ(valid(year{2029} / 12 / 31, year{2030} / 1 / 2), "");
  EXPECT_THAT(valid(year{2000} / 1 / 1, year{2029} / 12 / 31), HasSubstr("expired"));
  EXPECT_THAT(valid(year{2030} / 1 / 2, year{2099} / 1 / 1), HasSubstr("not yet valid"));
}

TEST(Tls, MayRequireTheClientsCertificate) {
  const Stacker server = TlsServer({"server"}, /*require=*/true);
  EXPECT_EQ(Refusal(server, TlsClient("server", TestCredentials({"device"}))), "");
  EXPECT_THAT(Refusal(server, TlsClient()), HasSubstr("certificate required"));
  EXPECT_THAT(Refusal(server, TlsClient("server", TestCredentials({"device", "rogue"}))),
              HasSubstr("unknown ca"));
}

TEST(Tls, SendsTheServerNameButNoAddress) {
  for (const auto& [name, sent] : {std::pair("example.org", true), {"10.0.0.1", false}}) {
    Pair pair({}, TlsClient(name));
    pair.StartAndSend("");
    EXPECT_EQ(pair.server.got.find(name) != std::string::npos, sent);
  }
}

TEST(Tls, ClosesOnPlaintext) {
  Pair pair(TlsServer(), {});
  pair.StartAndSend("\x10\x0c\0\4MQTT\4\2\0\0\0\0"s);
  EXPECT_EQ(pair.server.error, Error::kProtocol);
  EXPECT_EQ(pair.client.connection, nullptr);
}

TEST(Load, NamesTheFileAndTheCause) {
  const TlsCredentials good = TestCredentials({"server"});
  const mqtt::FileReader read = [&](const std::string& path) -> absl::StatusOr<std::string> {
    if (path == "cert") return good.certificate.text;
    if (path == "key") return good.key.text;
    if (path == "bom") return "\xEF\xBB\xBF" + good.key.text + good.certificate.text;
    if (path == "cut") return good.certificate.text.substr(0, 200);
    if (path == "other") return TestCredentials({"other"}).key.text;
    return absl::NotFoundError(path + ": no such file");
  };
  const auto error = [&](const char* certfile, const char* keyfile) {
    const mqtt::ListenerSettings listener{.port = 8883, .certfile = certfile, .keyfile = keyfile};
    return std::string(
        mqtt::BrokerLayers::Load({.listeners = {listener}}, read).status().message());
  };
  EXPECT_EQ(error("cert", "key"), "");
  EXPECT_EQ(error("bom", "bom"), "");
  EXPECT_EQ(error("cert", "gone"), "listener 8883: gone: no such file");
  EXPECT_EQ(error("key", "cert"), "listener 8883: key: it holds no certificate in PEM form");
  EXPECT_EQ(error("cert", "cert"), "listener 8883: cert: it holds no private key in PEM form");
  EXPECT_EQ(error("cert", "other"), "listener 8883: other: this is not the key of cert");
  EXPECT_THAT(error("cut", "key"), HasSubstr("cut: certificate 1 is damaged"));

  using mqtt::ClientLayers;
  EXPECT_TRUE(ClientLayers::Load({.host = "h", .tls = true, .cafile = "cert"}, read).ok());
  EXPECT_TRUE(absl::IsNotFound(ClientLayers::Load({.host = "h", .tls = true}, read).status()));
  EXPECT_FALSE(ClientLayers::Load({.host = "h", .cafile = "cert"}, read).ok());
  EXPECT_FALSE(ClientLayers::Load({.host = "h", .websocket = true, .path = "/\r\n"}, read).ok());
}

// The key is the example of RFC 6455, section 1.3.
constexpr char kRequest[] =
    "GET /any HTTP/1.1\r\nHost: server\r\nupgrade: WebSocket\r\nEmpty:\r\n"
    "Connection: keep-alive, Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
    "Sec-WebSocket-Protocol: chat, mqtt\r\nSec-WebSocket-Version: 13\r\n\r\n";

// With a masking key of zeros.
std::string Frame(int first_byte, const std::string& payload) {
  return std::string{static_cast<char>(first_byte), static_cast<char>(0x80 | payload.size())} +
         "\0\0\0\0"s + payload;
}

TEST(WebSocket, JoinsFragmentsAndAnswersControlFramesByteByByte) {
  const std::string script = kRequest + Frame(0x02, "he") + Frame(0x89, "ping") + Frame(0x00, "") +
                             Frame(0x80, "llo") +
                             Frame(0x88,
                                   "\x03\xe8"
                                   "bye");
  for (const size_t step : {size_t{1}, script.size()}) {
    Pair pair(StackWebSocketServer, {});
    pair.Start();
    for (size_t i = 0; i < script.size(); i += step) pair.Send(pair.client, script.substr(i, step));
    EXPECT_THAT(pair.client.got, StartsWith("HTTP/1.1 101 "));
    EXPECT_THAT(pair.client.got, HasSubstr("Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n"));
    EXPECT_THAT(pair.client.got, EndsWith("\r\n\r\n\x8a\x04ping\x88\x02\x03\xe8"));
    EXPECT_EQ(pair.server.got, "hello");
    EXPECT_EQ(pair.server.log, "OPEN ACCEPT WS_OPEN WS_CTL WS_MSG WS_CTL CLOSE ");
  }
}

TEST(WebSocket, AMessageIsWholeIfNothingWasConsumed) {
  Pair pair(StackWebSocketServer, {});
  pair.server.consumes = false;
  pair.StartAndSend(kRequest + Frame(0x82, "one") + Frame(0x02, "t"));
  pair.Send(pair.client, Frame(0x80, "wo"));
  EXPECT_THAT(pair.server.messages, testing::ElementsAre("one", "two"));
}

TEST(WebSocket, RefusesBadRequestsWithAReason) {
  struct Case {
    std::string from, to, status;
  };
  for (const auto& [from, to, status] :
       std::vector<Case>{{"GET", "POST", "400"},
                         {"GET", "\x10\x0c", "400"},
                         {"1.1", "1.0", "400"},
                         {"Host", "Most", "400"},
                         {"WebSocket\r", "h2c\r", "400"},
                         {", Upgrade", "", "400"},
                         {"ZQ==", "", "400"},
                         {", mqtt", "", "400"},
                         {"13", "8", "426"},
                         {"Empty:", "Cookie: " + std::string(40'000, 'c'), "431"}}) {
    std::string request = kRequest;
    Pair pair(StackWebSocketServer, {});
    pair.StartAndSend(request.replace(request.find(from), from.size(), to));
    EXPECT_THAT(pair.client.got, StartsWith("HTTP/1.1 " + status)) << from;
    EXPECT_EQ(pair.server.log, "OPEN ACCEPT ERROR CLOSE ") << from;
  }
}

TEST(WebSocket, ClosesOnBadFramesWithTheRightCode) {
  for (const auto& [frame, code] :
       std::vector<std::pair<std::string, int>>{{"\x82\x01x", 1002},
                                                {Frame(0xc2, "x"), 1002},
                                                {Frame(0x83, "x"), 1002},
                                                {Frame(0x80, "x"), 1002},
                                                {Frame(0x02, "") + Frame(0x82, "x"), 1002},
                                                {Frame(0x09, "x"), 1002},
                                                {Frame(0x88, "\x03\xed"), 1002},
                                                {Frame(0x88, "\x03\xe8\xff"), 1002},
                                                {Frame(0x81, "text"), 1003},
                                                {"\x82\xff\0\0\0\1\0\0\0\0maskx"s, 1009}}) {
    Pair pair(StackWebSocketServer, {});
    pair.StartAndSend(kRequest + Frame(0x82, "good") + frame);
    EXPECT_THAT(pair.client.got, EndsWith("\x88\x02\x03"s + static_cast<char>(code & 0xff)));
    EXPECT_EQ(pair.server.got, "good");
    EXPECT_THAT(pair.server.log, EndsWith("ERROR CLOSE "));
  }
}

TEST(WebSocket, PingsFromAPeerThatNeverReadsDoNotPileUp) {
  Pair pair(StackWebSocketServer, {});
  pair.StartAndSend(kRequest);
  pair.client.connection->SetFull(true);
  std::string pings;
  while (pings.size() < 4 << 20) pings += Frame(0x89, std::string(125, 'p'));
  pair.Send(pair.client, pings + Frame(0x89, "last"));
  EXPECT_LT(pair.server.connection->unsent(), 1 << 20);
  pair.client.connection->SetFull(false);
  pair.sim.RunUntilIdle();
  EXPECT_TRUE(pair.client.got.ends_with("\x8a\x04last"));
}

TEST(WebSocket, TheClientChecksTheAnswer) {
  for (const auto& [answer, cause] : std::vector<std::pair<std::string, std::string>>{
           {"HTTP/1.1 404 Not Found\r\n\r\n", "status 404"},
           {"\x20\x02\x01\x01", "not HTTP"},
           {"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: upgrade\r\n"
            "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n",
            "Accept"}}) {
    Pair pair({}, WsClient);
    pair.StartAndSend("");
    pair.Send(pair.server, answer);
    EXPECT_THAT(pair.client.detail, HasSubstr(cause));
    EXPECT_EQ(pair.client.log, "OPEN RESOLVE ERROR CLOSE ");
  }
}

}  // namespace
}  // namespace dejanet
