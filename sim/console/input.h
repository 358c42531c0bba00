// The commands that wait for a node's program: a guest's standard input, a board's console, or what
// dejanet_next_command() gives. The program is shown one line at a time, so the trace can tell when
// it has come to each.

#ifndef DEJANET_SIM_CONSOLE_INPUT_H_
#define DEJANET_SIM_CONSOLE_INPUT_H_

#include <deque>
#include <functional>

#include "dejanet/sim/console/line.h"
#include "dejanet/sim/node.h"

namespace dejanet {

class Input {
 public:
  // It becomes the node's input. `on_restart` follows each start of a program that finds the input
  // used by an earlier one, and may send what a fresh program needs.
  Input(Node& node, std::function<void()> on_restart);

  void Send(Line command);
  bool empty() const { return waiting_.empty(); }
  // The program has taken a command since it started.
  bool used() const { return used_; }

  // For whatever runs the program. Next() is null if there is none.
  const Line* Next() const { return waiting_.empty() ? nullptr : &waiting_.front(); }
  void Take();
  void OnStart();

 private:
  Node* node_;
  std::function<void()> on_restart_;
  std::deque<Line> waiting_;
  bool used_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_CONSOLE_INPUT_H_
