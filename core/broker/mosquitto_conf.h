// Reads and writes a broker's settings as mosquitto.conf text.
//
//   absl::StatusOr<MosquittoConf> conf = ReadMosquittoConf(text, "mosquitto.conf", &files);
//   if (!conf.ok()) Print(conf.status().message());   // mosquitto.conf:7: max_queued_bytes: ...

#ifndef DEJANET_CORE_BROKER_MOSQUITTO_CONF_H_
#define DEJANET_CORE_BROKER_MOSQUITTO_CONF_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/core/broker/settings.h"

namespace dejanet::mqtt {

// Serves `include_dir`, since core/ does no file I/O.
class ConfFiles {
 public:
  // The paths of the files in `directory`, as the line in `including_file` spells it, in any order.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& directory,
                                                        const std::string& including_file) = 0;
  virtual absl::StatusOr<std::string> Read(const std::string& path) = 0;

 protected:
  ~ConfFiles() = default;
};

struct IgnoredOption {
  std::string name;
  std::string file;
  int line = 0;
};

struct MosquittoConf {
  BrokerSettings settings;
  std::vector<IgnoredOption> ignored;  // Mosquitto has them, and this broker does not.
  std::string user;                    // Whom a broker that starts as root should become.
};

// Errors read "file:line: cause". Without `files`, `include_dir` counts as ignored.
absl::StatusOr<MosquittoConf> ReadMosquittoConf(std::string_view text, std::string_view file_name,
                                                ConfFiles* files = nullptr);

// Self-contained text that reads back as settings with the same effect.
std::string WriteMosquittoConf(const BrokerSettings& settings);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_MOSQUITTO_CONF_H_
