#include "dejanet/sim/console/input.h"

#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

Input::Input(Node& node, std::function<void()> on_restart)
    : node_(&node), on_restart_(std::move(on_restart)) {
  node.set_input(this);
}

void Input::Send(Line command) {
  waiting_.push_back(std::move(command));
  if (waiting_.size() == 1) node_->host().Wake();
}

void Input::Take() {
  DEJANET_CHECK(!waiting_.empty());
  const Line command = std::move(waiting_.front());
  waiting_.pop_front();
  used_ = true;
  node_->sim().trace().Add(
      {.kind = TraceEvent::Kind::kCommand, .node = node_->index(), .bytes = command.text()});
}

void Input::OnStart() {
  if (!std::exchange(used_, false)) return;
  waiting_.clear();
  on_restart_();
}

}  // namespace dejanet
