// The part of an application that turns the callbacks of dejanet's client into reports for the
// monitors. The model checker's clients and the simulator's share it.

#ifndef DEJANET_MODEL_SPECS_REPORTER_H_
#define DEJANET_MODEL_SPECS_REPORTER_H_

#include <cstdint>
#include <utility>

#include "dejanet/core/base/error.h"
#include "dejanet/core/client/events.h"
#include "dejanet/model/monitors/mqtt_monitor.h"

namespace dejanet {

// What a client has told its application about one message.
struct MessageReport {
  enum Kind : uint8_t { kAccepted, kCompleted, kFailed, kReceived };

  Kind kind{};
  MessageView message;
  bool retain = false;             // For kReceived.
  mqtt::PublishFailure failure{};  // For kFailed.
};

inline MessageView ViewOf(const mqtt::Outgoing& outgoing) {
  return {outgoing.message.topic(), outgoing.message.payload(), static_cast<uint8_t>(outgoing.qos)};
}

inline void Tell(MqttMonitor& monitor, const Moment& at, const MessageReport& report) {
  switch (report.kind) {
    case MessageReport::kAccepted:
      return monitor.PublishAccepted(at, report.message);
    case MessageReport::kCompleted:
      return monitor.PublishCompleted(at, report.message);
    case MessageReport::kFailed:
      return monitor.PublishFailed(at, report.message);
    case MessageReport::kReceived:
      return monitor.MessageDelivered(at, report.message);
  }
}

// `Events` is mqtt::ClientEvents, or a class derived from it.
template <class Events>
class Reporter : public Events {
 protected:
  ~Reporter() = default;

  virtual void OnReport(const MessageReport& report) = 0;

  // `publish` hands the message to the client, and returns its answer.
  template <class Call>
  Error Offer(const MessageView& message, Call publish) {
    offered_ = &message;
    const Error error = publish();
    if (error == Error::kNone) ReportAccepted();
    offered_ = nullptr;
    return error;
  }

  void OnMessage(const mqtt::Publish& message) override {
    OnReport({MessageReport::kReceived,
              {.topic = message.topic,
               .payload = message.payload,
               .qos = static_cast<uint8_t>(message.qos),
               .properties = message.properties.bytes()},
              message.retain});
  }

 private:
  void OnPublished(const mqtt::Outgoing& message) final {
    ReportAccepted();
    OnReport({MessageReport::kCompleted, ViewOf(message)});
  }

  void OnPublishFailed(const mqtt::Outgoing& message, mqtt::PublishFailure failure,
                       mqtt::Reason /*reason*/) final {
    ReportAccepted();
    OnReport({.kind = MessageReport::kFailed, .message = ViewOf(message), .failure = failure});
  }

  // A message may end before the call that took it returns, and its acceptance must come first.
  void ReportAccepted() {
    if (offered_ == nullptr) return;
    OnReport({MessageReport::kAccepted, *std::exchange(offered_, nullptr)});
  }

  const MessageView* offered_ = nullptr;  // During Offer(), until it is reported.
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_SPECS_REPORTER_H_
