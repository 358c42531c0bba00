// A broker's mosquitto.conf on the real disk, and the paths that such files hold.
//
//   absl::StatusOr<mqtt::MosquittoConf> conf = LoadMosquittoConf("/etc/mosquitto/mosquitto.conf");

#ifndef DEJANET_SCENARIOS_DISK_FILES_H_
#define DEJANET_SCENARIOS_DISK_FILES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/core/broker/mosquitto_conf.h"
#include "dejanet/os/files.h"

namespace dejanet {

// A relative `include_dir` starts from the folder of the file that names it. The paths of the
// included files are added to `included`.
absl::StatusOr<mqtt::MosquittoConf> LoadMosquittoConf(const std::string& path,
                                                      std::vector<std::string>* included = nullptr);

// `path`, taken from the folder that holds `file` unless it is absolute.
std::string PathBeside(const std::string& file, const std::string& path);

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_DISK_FILES_H_
