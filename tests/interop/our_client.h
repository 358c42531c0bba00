// Our threaded client, recording what it hears.

#ifndef DEJANET_TESTS_INTEROP_OUR_CLIENT_H_
#define DEJANET_TESTS_INTEROP_OUR_CLIENT_H_

#include <memory>
#include <string>
#include <vector>

#include "dejanet/core/posix/threaded_client.h"
#include "tests/interop/carrier.h"

namespace dejanet::interop {

class OurClient final : mqtt::ClientListener {
 public:
  explicit OurClient(mqtt::ClientOptions options, Carrier carrier = {})
      : layers_(carrier.Layers(options.port)) {
    options.host = "127.0.0.1";
    client_ = std::move(*mqtt::ThreadedClient::Create(options, *this));
    Connect();
  }

  mqtt::ThreadedClient* operator->() { return client_.get(); }

  void Connect() {
    ASSERT_EQ(client_->Start(), Error::kNone);
    ASSERT_TRUE(client_->WaitUntil(kPatience, &mqtt::Client::connected));
  }

  void Subscribe(std::string_view filter, mqtt::Qos qos) {
    ASSERT_EQ(client_->Subscribe(filter, {qos}), Error::kNone);
    ASSERT_TRUE(client_->Flush(kPatience));
  }

  // The payloads so far, once `last` is the latest of them.
  std::vector<std::string> ReceivedUpTo(std::string_view last) {
    std::vector<std::string> payloads;
    EXPECT_TRUE(client_->WaitUntil(kPatience, [&](mqtt::Client&) {
      if (!received_.empty() && received_.back() == last) payloads = received_;
      return !payloads.empty();
    }));
    return payloads;
  }

  size_t published() const { return published_; }
  size_t received() const { return received_count_; }
  size_t sessions_resumed() const { return sessions_resumed_; }

  // For OnMessage() to call. Set it before subscribing.
  std::function<void(const mqtt::Publish&)> on_message;

 private:
  void StackLayers(Connection& connection) override { layers_.Stack(connection); }
  void OnConnected(const mqtt::Connack& connack) override {
    sessions_resumed_ += connack.session_present;
  }
  void OnMessage(const mqtt::Publish& message) override {
    received_.emplace_back(message.payload);
    ++received_count_;
    if (on_message) on_message(message);
  }
  void OnPublished(const mqtt::Outgoing& /*message*/) override { ++published_; }
  void OnPublishFailed(const mqtt::Outgoing& message, mqtt::PublishFailure failure,
                       mqtt::Reason /*reason*/) override {
    ADD_FAILURE() << "failure " << static_cast<int>(failure) << " of " << message.message.payload();
  }

  mqtt::ClientLayers layers_;
  std::vector<std::string> received_;
  std::atomic<size_t> published_ = 0;
  std::atomic<size_t> received_count_ = 0;
  std::atomic<size_t> sessions_resumed_ = 0;
  std::unique_ptr<mqtt::ThreadedClient> client_;
};

}  // namespace dejanet::interop

#endif  // DEJANET_TESTS_INTEROP_OUR_CLIENT_H_
