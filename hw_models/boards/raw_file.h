// Firmware as a programmer takes it, with no symbols: Intel HEX, or the bare bytes of a .bin.

#ifndef DEJANET_HW_MODELS_BOARDS_RAW_FILE_H_
#define DEJANET_HW_MODELS_BOARDS_RAW_FILE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace dejanet::hw {

// "boot.bin@0x08000000" is the path "boot.bin" and the suffix "@0x08000000".
struct FileName {
  explicit FileName(const std::string& name);
  bool is_raw() const;

  std::string path;
  std::string suffix;
};

struct RawFile {
  // A .bin without a suffix lies at `usual_address`. Errors read "path: cause".
  static absl::StatusOr<RawFile> Open(const FileName& name, uint32_t usual_address);

  std::map<uint32_t, std::vector<uint8_t>> runs;  // By address.
  std::optional<uint32_t> entry;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_RAW_FILE_H_
