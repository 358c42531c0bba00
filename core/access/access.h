// A broker's password_file and acl_file, loaded into its settings.
//
//   if (absl::Status status = LoadAccess(settings, ReadTextFile); !status.ok()) return status;
//   Broker broker(loop, settings);

#ifndef DEJANET_CORE_ACCESS_ACCESS_H_
#define DEJANET_CORE_ACCESS_ACCESS_H_

#include "absl/status/status.h"
#include "dejanet/core/broker/file_reader.h"
#include "dejanet/core/broker/settings.h"

namespace dejanet::mqtt {

// Sets `settings.access` if either file is named. On an error, which reads "file:line: cause",
// nothing changes.
absl::Status LoadAccess(BrokerSettings& settings, const FileReader& read);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_ACCESS_ACCESS_H_
