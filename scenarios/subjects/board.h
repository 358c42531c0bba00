// Firmware on an emulated board as a subject. It is judged by its bytes, and switched off in the
// end.

#ifndef DEJANET_SCENARIOS_SUBJECTS_BOARD_H_
#define DEJANET_SCENARIOS_SUBJECTS_BOARD_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/hw_models/node/board_node.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

struct FirmwareSettings {
  std::string label = "firmware";  // Of the image, in the summary.
  // Where a name that is no node's leads. By default the fleet's first broker.
  std::string host;
  uint16_t port = 0;  // The one that is judged as MQTT. By default that broker's first listener.
  // If it runs dejanet's client: that client's window, backoff and persistence, to which the
  // stricter rules then hold it. Otherwise it is held to the standard alone.
  std::optional<ClientSettings> promise;
  bool handle_faults = false;  // Faults go to its own handlers, and break no rule.
  // The longest that it runs on once the faults have healed.
  Duration settle = std::chrono::minutes(1);
  // Both as in BoardNodeOptions. A promise needs the modem.
  std::optional<hw::AdapterKind> adapter;
  std::vector<uint16_t> listens;
};

// The board's broker is the one in the ClientSettings that it is added with.
ClientAdapter BoardClient(std::shared_ptr<const hw::Image> image,
                          const FirmwareSettings& settings = {});

class BoardSubject final : public ClientSubject {
 public:
  BoardSubject(const ClientAdapter::Arguments& arguments, std::shared_ptr<const hw::Image> image,
               const FirmwareSettings& settings);

  Node& node() const override { return board_.node(); }
  bool started() const override { return started_; }
  void Start() override;

  hw::BoardNode& board() { return board_; }
  void KeepOnUntil(std::function<bool()> condition) { conditions_.push_back(std::move(condition)); }

 private:
  void WindDown(Time healed);
  bool OwesNothing() const;
  // What is wrong with a board that hangs or keeps rebooting, or nothing.
  std::string SignOfDeath() const;

  Testbed* testbed_;
  Duration settle_;
  bool started_;
  uint64_t boots_when_healed_ = 0;
  hw::BoardNode board_;
  std::vector<std::function<bool()>> conditions_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_BOARD_H_
