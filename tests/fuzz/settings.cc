// A mosquitto.conf is refused by file and cause, or gives valid settings that write and read back.

#include <string>

#include "absl/strings/match.h"
#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/mosquitto_conf.h"
#include "dejanet/testing/fuzz/fuzz.h"

DEJANET_FUZZ(input) {
  const absl::StatusOr<mqtt::MosquittoConf> conf = mqtt::ReadMosquittoConf(input, "f.conf");
  if (!conf.ok()) return DEJANET_CHECK(absl::StartsWith(conf.status().message(), "f.conf:"));
  DEJANET_CHECK(mqtt::Validate(conf->settings).ok());
  const std::string text = mqtt::WriteMosquittoConf(conf->settings);
  const absl::StatusOr<mqtt::MosquittoConf> again = mqtt::ReadMosquittoConf(text, "f.conf");
  DEJANET_CHECK(again.ok() && again->ignored.empty());
  DEJANET_CHECK(mqtt::WriteMosquittoConf(again->settings) == text);
}
