#include "dejanet/core/broker/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "dejanet/core/broker/mosquitto_conf.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;
using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

struct Files final : ConfFiles {
  absl::StatusOr<std::vector<std::string>> List(const std::string& directory,
                                                const std::string& /*including_file*/) override {
    std::vector<std::string> paths;
    for (const auto& [path, text] : texts) {
      if (path.starts_with(directory)) paths.push_back(path);
    }
    if (paths.empty()) return absl::NotFoundError("no such directory");
    return paths;
  }
  absl::StatusOr<std::string> Read(const std::string& path) override { return texts.at(path); }

  std::map<std::string, std::string> texts;
};

std::string ErrorOf(std::string_view text, ConfFiles* files = nullptr) {
  return std::string(ReadMosquittoConf(text, "a.conf", files).status().message());
}

TEST(Settings, HaveMosquittosDefaults) {
  const BrokerSettings settings;
  EXPECT_EQ(settings.max_inflight_messages, 20);
  EXPECT_EQ(settings.max_inflight_bytes, 0);
  EXPECT_EQ(settings.max_queued_messages, 1000);
  EXPECT_EQ(settings.max_queued_bytes, 0);
  EXPECT_EQ(ListenersOf(settings).at(0).port, 1883);
}

TEST(Settings, ReadNegativesAndTheLargestWindowAsUnlimited) {
  for (const char* value : {"0", "-5", "65535"}) {
    BrokerSettings settings;
    EXPECT_TRUE(ApplyOption(settings, "max_inflight_messages", value).ok());
    EXPECT_EQ(settings.max_inflight_messages, 0) << value;
  }
}

TEST(Settings, ABadOptionChangesNothing) {
  const std::vector<Option> bad = {
      {"max_inflight_messages", "65536"}, {"max_queued_messages", ""},
      {"max_queued_messages", "12abc"},   {"max_queued_bytes", "2147483648"},
      {"queue_qos0_messages", "yes"},     {"listener", "70000"},
      {"max_conn_rate", "1.5/s"},         {"listener.1884.bytes_rate", "1"},
      {"zone.a b.bytes_rate", "1"},       {"zone", ""},
  };
  for (const auto& [name, value] : bad) {
    BrokerSettings settings;
    const absl::Status status = ApplyOption(settings, name, value);
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << name << " " << value;
    EXPECT_THAT(std::string(status.message()), HasSubstr(name));
    EXPECT_EQ(settings, BrokerSettings{});
  }
}

TEST(Settings, KnowExactlyTheNamesTheyList) {
  for (const std::string& name : OptionNames()) {
    BrokerSettings settings;
    EXPECT_FALSE(absl::IsNotFound(ApplyOption(settings, name, "1"))) << name;
  }
  BrokerSettings settings;
  EXPECT_TRUE(absl::IsNotFound(ApplyOption(settings, "zone.default.subscribes_rate", "1")));
  EXPECT_THAT(OptionNames(), Contains("zone.default.max_conn_burst"));
}

TEST(MosquittoConf, ReadsListenersAndZonesAndWritesThemBack) {
  const auto conf = ReadMosquittoConf(
      "\xEF\xBB\xBFmax_queued_messages\t5 \r\n"
      "  # a comment\r\n"
      "max_conn_rate 1/1s  # for the first listener\r\n"
      "port 1884\r\n"
      "listener 8883   127.0.0.1\r\n"
      "zone devices\r\n"
      "zone.devices.bytes_rate 1kb\r\n"
      "listener.1884.max_conn_burst 20/1m",
      "a.conf");
  const BrokerSettings expected{
      .max_queued_messages = 5,
      .allow_anonymous = false,
      .listeners = {{.port = 1884, .host = "", .max_conn = {{1, seconds(1)}, {20, seconds(60)}}},
                    {.port = 8883, .host = "127.0.0.1", .zone = "devices"}},
      .zones = {{.name = "devices", .bytes = {.rate = {1024}}}}};
  ASSERT_TRUE(conf.ok()) << conf.status();
  EXPECT_EQ(conf->settings, expected);
  EXPECT_TRUE(conf->ignored.empty());
  EXPECT_EQ(ReadMosquittoConf(WriteMosquittoConf(expected), "b.conf")->settings, expected);
}

TEST(MosquittoConf, LoadsTheOptionsThatDebianShipsAndItsIncludedFiles) {
  Files files;
  files.texts = {{"/etc/mosquitto/conf.d/README", "not options = at all"},
                 {"/etc/mosquitto/conf.d/a.conf", "max_queued_messages 1"},
                 {"/etc/mosquitto/conf.d/B.conf", "max_queued_messages 2"}};
  const auto conf = ReadMosquittoConf(
      "pid_file /run/mosquitto/mosquitto.pid\n\npersistence true\n"
      "persistence_location /var/lib/mosquitto/\n\nlog_dest file /var/log/mosquitto/mosquitto.log\n"
      "\ninclude_dir /etc/mosquitto/conf.d\n",
      "mosquitto.conf", &files);
  ASSERT_TRUE(conf.ok()) << conf.status();
  EXPECT_EQ(conf->settings.max_queued_messages, 2);
  EXPECT_EQ(conf->ignored.size(), 2);
  EXPECT_EQ(JournalNameOf(conf->settings), "/var/lib/mosquitto/dejanet.journal");
  EXPECT_THAT(conf->ignored, Contains(Field(&IgnoredOption::name, "log_dest")));
}

BrokerSettings SettingsOf(std::string_view text) {
  return ReadMosquittoConf(text, "a.conf").value().settings;
}

TEST(MosquittoConf, AllowsAnonymousClientsOnlyOnTheDefaultListenerOrWhenTold) {
  for (const char* text : {"", "max_conn_rate 5/s"}) {
    const BrokerSettings written = SettingsOf(WriteMosquittoConf(SettingsOf(text)));
    for (const BrokerSettings& settings : {SettingsOf(text), written}) {
      EXPECT_EQ(ListenersOf(settings).at(0).host, "127.0.0.1");
      EXPECT_TRUE(AllowsAnonymous(settings));
    }
  }
  for (const char* text :
       {"listener 1", "listener 1 127.0.0.1", "bind_address ::1", "password_file p"}) {
    EXPECT_FALSE(AllowsAnonymous(SettingsOf(text))) << text;
  }
  EXPECT_TRUE(AllowsAnonymous(SettingsOf("allow_anonymous true\nlistener 1")));
  EXPECT_FALSE(AllowsAnonymous({.listeners = {{.host = ""}}}));
}

TEST(MosquittoConf, ReadsTlsAndWebSocketsForEachListener) {
  const BrokerSettings settings = SettingsOf(
      "listener 1\nlistener 2\nprotocol websockets\nrequire_certificate true\ncertfile my cert\n"
      "keyfile k\ncafile c\nmax_connections 7\nacl_file a");
  EXPECT_FALSE(settings.listeners.at(0).uses_tls());
  EXPECT_EQ(settings.listeners.at(1).certfile, "my cert");
  EXPECT_EQ(SettingsOf(WriteMosquittoConf(settings)), settings);
  EXPECT_THAT(ErrorOf("listener 1\ncafile c"), HasSubstr("needs both certfile and keyfile"));
}

TEST(MosquittoConf, RefusesSecurityOptionsThatItWouldNotEnforce) {
  for (const std::string name : {"plugin", "auth_opt_x", "crlfile", "per_listener_settings"}) {
    EXPECT_THAT(ErrorOf(name + " true"), HasSubstr("a.conf:1: " + name + ": "));
  }
  EXPECT_EQ(ErrorOf("per_listener_settings false"), "");
}

TEST(MosquittoConf, RefusesNamesThatMosquittoLacksToo) {
  for (const std::string name : {"acl_fiel", "require_certificat", "listener.1.max_con_rate"}) {
    EXPECT_EQ(ErrorOf("listener 1\n" + name + " 1"), "a.conf:2: " + name + ": unknown option");
  }
  const auto bridge = ReadMosquittoConf(
      "connection up\naddress a:1\ntopic t out\nbridge_cafile c\nremote_username u", "a.conf");
  EXPECT_EQ(bridge.value().ignored.size(), 5);
}

TEST(MosquittoConf, ReadsTheUserAndTheOldNameOfPersistence) {
  const auto conf = ReadMosquittoConf("user \t ada \nretained_persistence true", "a.conf");
  EXPECT_EQ(conf.value().user, "ada");
  EXPECT_TRUE(conf->settings.persistence);
  EXPECT_EQ(ErrorOf("user"), "a.conf:1: user: expected a name");
}

TEST(MosquittoConf, RefusesToGuessWhichListenerOrFileIsMeant) {
  EXPECT_THAT(ErrorOf("listener 1\nport 2"), HasSubstr("a.conf:2: port: it is unclear"));
  EXPECT_THAT(ErrorOf("port 1\nlistener 2\nbind_address ::1"), HasSubstr("a.conf:3: bind_address"));
  EXPECT_THAT(ErrorOf("acl_file a\nacl_file b"), HasSubstr("a.conf:2: acl_file: given twice"));
  Files files;
  files.texts = {{"d/x.conf", "password_file b"}};
  EXPECT_THAT(ErrorOf("password_file a\ninclude_dir d", &files),
              HasSubstr("d/x.conf:1: password_file"));
  EXPECT_EQ(ErrorOf("port 1\nbind_address ::1\nlistener 2"), "");
}

TEST(MosquittoConf, ErrorsNameFileLineAndCause) {
  Files files;
  files.texts = {{"d/x.conf", "\nbytes_rate 0"}};
  EXPECT_THAT(ErrorOf("include_dir d", &files), HasSubstr("d/x.conf:2: bytes_rate: \"0\" would"));
  EXPECT_EQ(ErrorOf("include_dir e", &files), "a.conf:1: include_dir: no such directory");
  EXPECT_EQ(ErrorOf("listener 1\nlistener 1"),
            "a.conf:2: listener: there is already a listener on port 1");
  EXPECT_THAT(ErrorOf("max_queued_messages=5"), HasSubstr("a.conf:1: expected a name"));
  EXPECT_THAT(ErrorOf(std::string_view("\xFF\xFEp\0", 4)), HasSubstr("UTF-8"));
}

TEST(MosquittoConf, LoadsSecurityOptionsThatAskForNoMoreThanItDoes) {
  for (const char* line : {"tls_version tlsv1.2", "tls_version tlsv1.1", "dhparamfile dh.pem",
                           "accept_protocol_versions 4, 5", "global_max_clients -1"}) {
    EXPECT_EQ(ErrorOf(line), "");
  }
  for (const char* line : {"tls_version tlsv1.3", "accept_protocol_versions 5", "tls_version"}) {
    EXPECT_THAT(ErrorOf(line), HasSubstr("does not enforce")) << line;
  }
}

TEST(MosquittoConf, ReadsMosquittosLimits) {
  const BrokerSettings settings = SettingsOf(
      "memory_limit 8000000000\nmessage_size_limit 9\ncheck_retain_source false\n"
      "listener 1\nmax_qos 1\nlistener 2\nmaximum_qos 0");
  EXPECT_EQ(settings.memory_limit, 8'000'000'000);
  EXPECT_EQ(settings.message_size_limit, 9);
  EXPECT_FALSE(settings.check_retain_source);
  EXPECT_EQ(settings.listeners.at(0).max_qos, 1);
  EXPECT_EQ(settings.listeners.at(1).max_qos, 0);
  EXPECT_EQ(SettingsOf(WriteMosquittoConf(settings)), settings);
  EXPECT_EQ(ErrorOf("max_qos 3"), "a.conf:1: max_qos: a QoS is 0, 1 or 2");
}

}  // namespace
}  // namespace dejanet::mqtt
