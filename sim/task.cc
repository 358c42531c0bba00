#include "sim/task.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/base/check.h"
#include "sim/fibre.h"

namespace dejanet {
namespace {

// A task's sockets are ordinary connections of its node's loop, and their events resume it.
class FibreTask final : public Task, private Handler {
 public:
  FibreTask(Node& node, std::function<void(Task&)> body) : node_(&node), loop_(&node.loop()) {
    fibre_.emplace([this, body = std::move(body)] {
      body(*this);
      while (!channels_.empty()) Close(channels_.begin()->first);
    });
    DEJANET_CHECK(loop_->AddTimer({}, {}, [this] { Resume(); }).ok());
  }
  ~FibreTask() {
    dying_ = true;
    fibre_.reset();
  }

  Node& node() override { return *node_; }

  void Sleep(Duration duration) override {
    (void)Await(duration, [] { return false; });
  }

  Result<ConnectionId> Connect(std::string_view host, uint16_t port, Duration timeout) override {
    const Result<ConnectionId> id = Track(loop_->Connect(host, port, *this, kOptions));
    if (!id.ok()) return id;
    const Channel& channel = channels_[*id];
    const bool done = Await(timeout, [&] { return channel.connected || channel.closed; });
    if (channel.connected) return id;
    const Error error = done ? channel.error : Error::kTimedOut;
    Close(*id);
    return error;
  }

  Result<ConnectionId> Listen(uint16_t port) override {
    const Result<Connection*> listener = loop_->Listen("", port, *this, kOptions);
    if (listener.ok()) (*listener)->set_tag(static_cast<uint64_t>((*listener)->id()));
    return Track(listener);
  }

  Result<ConnectionId> Accept(ConnectionId listener, Duration timeout) override {
    Channel* channel = Find(listener);
    if (channel == nullptr) return Error::kInvalidArgument;
    if (!Await(timeout, [&] { return !channel->accepted.empty(); })) return Error::kTimedOut;
    const ConnectionId id = channel->accepted.front();
    channel->accepted.pop_front();
    return id;
  }

  Error Send(ConnectionId id, std::string_view bytes) override {
    const Channel* channel = Find(id);
    if (channel == nullptr) return Error::kInvalidArgument;
    for (; !bytes.empty(); bytes.remove_prefix(std::min<size_t>(bytes.size(), kOptions.send_cap))) {
      Connection* connection = loop_->Find(id);
      if (connection == nullptr || !connection->Send(bytes.substr(0, kOptions.send_cap)))
        return Error::kReset;
      bool sent = false;
      (void)Await(kForever, [&] {
        sent = !channel->closed && connection->unsent() == 0;
        return sent || channel->closed;
      });
      if (!sent) return Error::kReset;
    }
    return Error::kNone;
  }

  Result<size_t> Receive(ConnectionId id, std::span<char> out, Duration timeout) override {
    Channel* channel = Find(id);
    if (channel == nullptr || out.empty()) return Error::kInvalidArgument;
    Connection* connection = loop_->Find(id);
    if (!Await(timeout, [&] { return channel->closed || !connection->received().empty(); })) {
      return Error::kTimedOut;
    }
    if (!channel->closed) {
      const size_t count = connection->received().copy(out.data(), out.size());
      connection->Consume(count);
      return count;
    }
    const size_t count = channel->leftover.copy(out.data(), out.size(), channel->leftover_read);
    channel->leftover_read += count;
    return count > 0 ? Result<size_t>(count) : Error::kEndOfStream;
  }

  void Close(ConnectionId id) override {
    auto channel = channels_.extract(id);
    if (Connection* connection = loop_->Find(id)) connection->Close();
    if (channel.empty()) return;
    for (const ConnectionId unclaimed : channel.mapped().accepted) Close(unclaimed);
  }

 private:
  // Small, so that a task that does not read holds its peer back as a real socket would.
  static constexpr ConnectionOptions kOptions{.receive_cap = 64 << 10, .send_cap = 64 << 10};

  struct Channel {
    bool connected = false;
    bool closed = false;
    Error error = Error::kReset;
    std::string leftover;  // Unread when it closed.
    size_t leftover_read = 0;
    std::deque<ConnectionId> accepted;
  };

  Result<ConnectionId> Track(Result<Connection*> connection) {
    if (!connection.ok()) return connection.error();
    channels_[(*connection)->id()];
    return (*connection)->id();
  }

  Channel* Find(ConnectionId id) {
    const auto found = channels_.find(id);
    return found == channels_.end() ? nullptr : &found->second;
  }

  void OnEvent(Connection& connection, const Event& event) override {
    if (Is<event::Accept>(event)) {
      Channel* listener = Find(ConnectionId{connection.tag()});
      if (listener == nullptr) return connection.Close();
      listener->accepted.push_back(*Track(&connection));
    }
    Channel* channel = Find(connection.id());
    if (channel == nullptr) return;
    if (Is<event::Connect>(event)) channel->connected = true;
    if (const auto* failure = std::get_if<event::Failure>(&event)) channel->error = failure->error;
    if (Is<event::Close>(event)) {
      channel->closed = true;
      channel->leftover = connection.received();
    }
    Resume();
  }

  void Resume() {
    if (std::exchange(running_, true)) return;
    fibre_->Resume();
    running_ = false;
  }

  // False if the time ran out first.
  template <class Condition>
  bool Await(Duration timeout, Condition done) {
    if (done()) return true;
    timed_out_ = false;
    TimerId timer{};
    if (timeout != kForever) {
      timer = *loop_->AddTimer(std::max(timeout, Duration::zero()), {}, [this] {
        timed_out_ = true;
        Resume();
      });
    }
    do {
      fibre_->Pause();
    } while (!done() && !timed_out_ && !dying_);
    loop_->CancelTimer(timer);
    return done();
  }

  Node* node_;
  Loop* loop_;
  std::map<ConnectionId, Channel> channels_;
  bool running_ = false;
  bool timed_out_ = false;
  bool dying_ = false;
  std::optional<Fibre> fibre_;
};

}  // namespace

void Spawn(Node& node, std::function<void(Task&)> body) {
  node.Make<FibreTask>(node, std::move(body));
}

}  // namespace dejanet
