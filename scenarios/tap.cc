#include "dejanet/scenarios/tap.h"

#include <string>
#include <string_view>

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;

class Tap final : public Layer {
 public:
  explicit Tap(Node& node) : node_(&node) {}

  Flow OnEvent(const Event& event) override {
    if (const auto* read = std::get_if<event::Read>(&event)) {
      OnRead(read->count);
    } else if (Is<event::Write>(event) && !queued_.empty()) {
      Report(Kind::kPlainWrite, queued_);
      queued_.clear();
    } else if (const auto* failure = std::get_if<event::Failure>(&event)) {
      if (connection().lifecycle().phase() != Lifecycle::Phase::kOpen) return Flow::kPass;
      node_->Note(failure->detail);
      Report(Kind::kPlainEnd);
    }
    return Flow::kPass;
  }

  // As without a wrapping, bytes count as written when the poll offers them to the socket.
  bool Send(std::string_view bytes) override {
    if (!SendBelow(bytes)) return false;
    queued_ += bytes;
    return true;
  }

  void OnRemoved() override { delete this; }

 private:
  void OnRead(size_t count) const {
    if (count == 0) return Report(Kind::kPlainEnd);
    // Without the wrapping's goodbye to send, it might have closed by now.
    if (connection().draining()) return;
    Report(Kind::kPlainRead, ReceivedBelow().substr(ReceivedBelow().size() - count));
  }

  void Report(Kind kind, std::string_view bytes = {}) const {
    node_->host().TraceTap(connection().socket(), kind, bytes);
  }

  Node* node_;
  std::string queued_;
};

}  // namespace

void StackTap(Connection& connection, Node& node) {
  node.host().TraceTap(connection.socket(), Kind::kTapped);
  connection.PushLayer(*new Tap(node));
}

}  // namespace dejanet
