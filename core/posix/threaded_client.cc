#include "dejanet/core/posix/threaded_client.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace dejanet::mqtt {

Result<std::unique_ptr<ThreadedClient>> ThreadedClient::Create(const ClientOptions& options,
                                                               ClientListener& listener) {
  Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
  if (!port.ok()) return port.error();
  return std::unique_ptr<ThreadedClient>(new ThreadedClient(std::move(*port), options, listener));
}

ThreadedClient::ThreadedClient(std::unique_ptr<PosixPort> port, const ClientOptions& options,
                               ClientListener& listener)
    : port_(std::move(port)), loop_(*port_), client_(loop_, options, listener) {
  port_->ReleaseWhileWaiting(mutex_);
  thread_ = std::thread(&ThreadedClient::PollUntilDestroyed, this);
}

ThreadedClient::~ThreadedClient() {
  Stop();
  {
    const std::lock_guard lock(mutex_);
    destroying_ = true;
    port_->Wake();
  }
  thread_.join();
}

void ThreadedClient::PollUntilDestroyed() {
  const std::lock_guard lock(mutex_);
  while (!destroying_) {
    loop_.Poll();
    polled_.notify_all();
  }
}

template <class Action>
auto ThreadedClient::Call(Action action) {
  const std::lock_guard lock(mutex_);
  ++calls_;
  const auto result = action();
  --calls_;
  return result;
}

bool ThreadedClient::WaitUntil(Duration patience, const std::function<bool(Client&)>& condition) {
  const auto holds = [&] { return Call([&] { return condition(client_); }); };
  std::unique_lock lock(mutex_);
  const bool in_callback = calls_ > 0 || std::this_thread::get_id() == thread_.get_id();
  if (in_callback || patience <= Duration::zero()) return holds();
  constexpr Duration kLongest = std::chrono::years(100);  // The deadline must not overflow.
  return polled_.wait_for(lock, std::min(patience, kLongest), holds);
}

Error ThreadedClient::Start() {
  return Call([this] { return client_.Start(); });
}

void ThreadedClient::Stop() {
  const auto was_open = Call([this] {
    client_.Stop();
    port_->Wake();  // For the sake of threads in WaitUntil().
    return loop_.connection_count() > 0;
  });
  if (!was_open) return;
  WaitUntil(kForever, [](Client& client) {
    return client.machine().phase() != ClientMachine::Phase::kClosing;
  });
}

Error ThreadedClient::Subscribe(std::string_view filter, SubscriptionOptions options) {
  return Call([&] { return client_.Subscribe(filter, options); });
}

Error ThreadedClient::Unsubscribe(std::string_view filter) {
  return Call([&] { return client_.Unsubscribe(filter); });
}

Error ThreadedClient::Publish(std::string_view topic, std::string_view payload,
                              const PublishOptions& options, Duration patience) {
  const auto publish = [&] { return client_.Publish(topic, payload, options); };
  Error error = Call(publish);
  if (error == Error::kQueueFull && patience > Duration::zero()) {
    WaitUntil(patience, [&](Client&) { return (error = publish()) != Error::kQueueFull; });
  }
  return error;
}

bool ThreadedClient::Flush(Duration patience) {
  return WaitUntil(patience, [](Client& client) { return client.unfinished() == 0; });
}

}  // namespace dejanet::mqtt
