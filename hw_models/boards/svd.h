// Reads the registers of a chip from its CMSIS-SVD file.

#ifndef DEJANET_HW_MODELS_BOARDS_SVD_H_
#define DEJANET_HW_MODELS_BOARDS_SVD_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/peripherals/stubs.h"

namespace dejanet::hw {

// Each word's name, such as "RCC.CR", and reset value. One that is read-only keeps that value.
// Errors read "name:line: cause".
absl::StatusOr<std::map<uint32_t, StubRegister>> ParseSvd(std::string_view text,
                                                          const std::string& name);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_SVD_H_
