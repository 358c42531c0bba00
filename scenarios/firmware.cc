#include "dejanet/scenarios/firmware.h"

#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet {

FleetFirmware::FleetFirmware(FleetClient client)
    : subject_(dynamic_cast<BoardSubject*>(&client.subject())) {
  DEJANET_CHECK(subject_ != nullptr);
}

hw::BoardNode& FleetFirmware::board() const { return subject_->board(); }

void FleetFirmware::KeepOnUntil(std::function<bool()> condition) const {
  subject_->KeepOnUntil(std::move(condition));
}

FleetFirmware Fleet::AddFirmware(std::string name, std::shared_ptr<const hw::Image> image) const {
  return AddFirmware(std::move(name), std::move(image), {});
}

FleetFirmware Fleet::AddFirmware(std::string name, std::shared_ptr<const hw::Image> image,
                                 const FirmwareSettings& settings) const {
  return FleetFirmware(AddClient(std::move(name), {.host = settings.host, .port = settings.port},
                                 BoardClient(std::move(image), settings)));
}

}  // namespace dejanet
