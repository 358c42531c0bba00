// Serves gdb's remote protocol for one board, on loopback. gdb can set breakpoints and watchpoints,
// step and read, but not write, so the run stays what it would have been without it.
//
//   absl::StatusOr<std::unique_ptr<GdbServer>> server = GdbServer::Listen(3333);
//   board_node.set_debugger(server->get());   // Waits for gdb before the first instruction.

#ifndef DEJANET_HW_MODELS_NODE_GDB_SERVER_H_
#define DEJANET_HW_MODELS_NODE_GDB_SERVER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "dejanet/hw_models/node/board_node.h"

namespace dejanet::hw {

class GdbServer final : public Debugger {
 public:
  // Port 0 picks a free one.
  static absl::StatusOr<std::unique_ptr<GdbServer>> Listen(uint16_t port);
  GdbServer(const GdbServer&) = delete;
  GdbServer& operator=(const GdbServer&) = delete;
  // Tells gdb that the program has ended.
  ~GdbServer();

  uint16_t port() const { return port_; }
  // Lets gdb run backwards, on a board that takes no input. `restart` puts it back as it first was.
  void AllowReverse(std::function<void()> restart) { restart_ = std::move(restart); }
  Stop Run(Board& board, const RunLimits& limits) override;

 private:
  GdbServer() = default;

  void Pause(Board& board, int signal, const std::string& reason = "");
  // Answers gdb until it resumes the board or leaves.
  void Serve(Board& board);
  std::string Answer(Board& board, absl::string_view packet);
  void Detach(Board& board);
  std::optional<std::string> AnswerAboutThreads(const Board& board, absl::string_view packet);
  void SetStopReply(const Board& board, int signal, const std::string& reason);
  void Reverse(Board& board, bool steps);
  // From the start, up to that instruction or that stop at a breakpoint or watchpoint before it.
  // Returns how many such stops there were.
  uint64_t Rerun(Board& board, uint64_t instructions, uint64_t stops, std::string& reason);
  std::string SetPoint(Board& board, absl::string_view packet);
  bool Interrupted() const;
  std::optional<std::string> ReadPacket() const;
  void WritePacket(const std::string& packet) const;

  int listener_ = -1;  // Until gdb has connected.
  int client_ = -1;
  uint16_t port_ = 0;
  bool stepping_ = false;
  std::string stop_reply_;
  std::set<uint32_t> breakpoints_;
  std::vector<Watchpoint> watchpoints_;
  uint8_t exit_status_ = 0;
  uint32_t thread_ = 0;  // Whose registers gdb reads, if not the running one's.
  std::function<void()> restart_;
  bool reversed_ = false;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_GDB_SERVER_H_
