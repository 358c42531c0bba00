// An MQTT client with its loop on a background thread. Any thread may call any method.
//
//   auto client = mqtt::ThreadedClient::Create({.host = "broker"}, listener);
//   (*client)->Start();
//   (*client)->Publish("status", "up", {.qos = Qos::kAtLeastOnce});
//   (*client)->Flush(5s);
//   (*client)->Stop();
//
// The listener's callbacks never overlap. They run on the background thread, except that one which
// a call causes at once runs inside that call. They may call the client, and such calls never wait.

#ifndef DEJANET_CORE_POSIX_THREADED_CLIENT_H_
#define DEJANET_CORE_POSIX_THREADED_CLIENT_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <thread>

#include "dejanet/core/client/client.h"
#include "dejanet/core/loop/loop.h"
#include "dejanet/core/posix/posix_port.h"

namespace dejanet::mqtt {

class ThreadedClient {
 public:
  // The listener must outlive it.
  static Result<std::unique_ptr<ThreadedClient>> Create(const ClientOptions& options,
                                                        ClientListener& listener);
  // Stops it and ends the thread.
  ~ThreadedClient();

  // As in Client.
  Error Start();
  [[nodiscard]] Error Subscribe(std::string_view filter, SubscriptionOptions options = {});
  [[nodiscard]] Error Unsubscribe(std::string_view filter);
  // Waits up to `patience` for room in a full queue.
  [[nodiscard]] Error Publish(std::string_view topic, std::string_view payload,
                              const PublishOptions& options = {}, Duration patience = {});
  // Returns once DISCONNECT is sent and the connection has closed. Unfinished messages are kept
  // for the next Start().
  void Stop();

  // Waits until every message and subscription request has had its outcome. False if time ran out.
  bool Flush(Duration patience);
  // Calls `condition` with the client to itself, now and after each poll, until it is true or time
  // has run out. It may also read whatever the listener's callbacks write.
  bool WaitUntil(Duration patience, const std::function<bool(Client&)>& condition);

 private:
  ThreadedClient(std::unique_ptr<PosixPort> port, const ClientOptions& options,
                 ClientListener& listener);

  template <class Action>
  auto Call(Action action);
  void PollUntilDestroyed();

  std::recursive_mutex mutex_;  // Of all below.
  std::condition_variable_any polled_;
  std::unique_ptr<PosixPort> port_;
  Loop loop_;
  Client client_;
  int calls_ = 0;  // More than zero for a callback that runs inside a call.
  bool destroying_ = false;
  std::thread thread_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_POSIX_THREADED_CLIENT_H_
