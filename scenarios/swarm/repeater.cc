#include "dejanet/scenarios/swarm/repeater.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>

#include "dejanet/scenarios/swarm/growth.h"
#include "dejanet/sim/console/input.h"

namespace dejanet::swarm {
namespace {

using enum Repetition::Names;

constexpr uint32_t kBatch = 16;  // Within the usual window of 20.
constexpr Duration kRoundTrip = 5ms;
constexpr Duration kPatience = 2s;
constexpr uint32_t kFewestToCompare = 4;

void Stamp(Message& message, const std::string& round) {
  if (!message.stamp.empty()) message.stamp += "-" + round;
}

void Rename(ConnectOptions& options, const std::string& round, Repetition::Names names) {
  constexpr size_t kLongestPlainId = 23;
  options.client_id = options.client_id.substr(0, kLongestPlainId - 1 - round.size()) + "r" + round;
  if (names != kFleeting) return;
  options.clean_start = true;
  options.session_expiry = 0;
}

std::vector<const Subject*> SubjectsAmong(std::span<BrokerSubject* const> brokers,
                                          std::span<const std::unique_ptr<Actor>> clients) {
  std::vector<const Subject*> subjects(brokers.begin(), brokers.end());
  for (const std::unique_ptr<Actor>& client : clients) {
    if (client && client->subject() != nullptr) subjects.push_back(client->subject());
  }
  return subjects;
}

}  // namespace

Action RoundOf(const Step& step, uint32_t round) {
  const std::string number = std::to_string(round);
  const Repetition::Names names = step.repetition.names;
  Action action = step.action;
  if (auto* publish = std::get_if<Publish>(&action)) {
    Stamp(publish->message, number);
    if (names != kSame) publish->message.topic += "/" + number;
  } else if (auto* connect = std::get_if<Connect>(&action);
             connect != nullptr && connect->options) {
    if (connect->options->will) Stamp(*connect->options->will, number);
    if (names != kSame) Rename(*connect->options, number, names);
  } else if (auto* subscribe = std::get_if<Subscribe>(&action);
             subscribe != nullptr && names != kSame) {
    for (std::string& filter : subscribe->filters) {
      const bool open_ended = filter.ends_with('#');
      filter.insert(filter.size() - (open_ended ? 1 : 0), open_ended ? number + "/" : "/" + number);
    }
  }
  return action;
}

std::optional<Action> UndoOf(const Action& action) {
  if (const auto* subscribe = std::get_if<Subscribe>(&action)) {
    return Unsubscribe{subscribe->filters};
  }
  const auto* publish = std::get_if<Publish>(&action);
  if (publish == nullptr || !publish->message.retain) return std::nullopt;
  return Publish{{.topic = publish->message.topic, .qos = publish->message.qos, .retain = true}};
}

Repeater::Repeater(Testbed& testbed, Actor& actor, const Step& step,
                   std::span<BrokerSubject* const> brokers,
                   std::span<const std::unique_ptr<Actor>> clients, uint32_t longest_queue)
    : testbed_(&testbed),
      actor_(&actor),
      step_(&step),
      clients_(clients),
      subjects_(SubjectsAmong(brokers, clients)),
      longest_queue_(longest_queue),
      cause_(testbed.sim().choices().cause()),
      old_backlog_(actor.Backlog() % Peer::kUnconnected),
      old_queue_(Queued()) {}

void Repeater::Run() {
  const auto [rounds, names] = step_->repetition;
  if (!RunTo(rounds / 2)) return;
  GrowthCheck growth(subjects_, done_);
  const uint64_t queued = Queued();
  if (!RunTo(rounds) || names == kLasting || rounds / 2 < kFewestToCompare) return;
  // A message that waits for its subscriber rightly takes memory. A few are always under way.
  while (Queued() <= queued + 2 * uint64_t{kBatch} && growth.Suspects(done_)) {
    actor_->node().Note("goes on to round " + std::to_string(2 * done_) +
                        ", to see whether what has grown levels off");
    if (!RunTo(2 * done_)) return;
  }
}

bool Repeater::RunTo(uint32_t rounds) {
  const Action& first = step_->action;
  const bool overlap =
      std::holds_alternative<Publish>(first) ||
      (std::holds_alternative<Subscribe>(first) && step_->repetition.names != kSame);
  std::vector<Action> undoing;
  while (done_ < rounds) {
    for (const uint32_t end = std::min(rounds, done_ + (overlap ? kBatch : 1)); done_ < end;) {
      const Action action = RoundOf(*step_, ++done_);
      actor_->Take(action);
      if (step_->repetition.names != kFleeting) continue;
      if (std::optional<Action> undo = UndoOf(action)) undoing.push_back(std::move(*undo));
    }
    bool going = AwaitAnswers();
    for (const Action& undo : undoing) actor_->Take(undo);
    going = going && (undoing.empty() || AwaitAnswers()) && AwaitRoom();
    undoing.clear();
    if (going) continue;
    if (!testbed_->sim().violation())
      actor_->node().Note("stops after round " + std::to_string(done_));
    return false;
  }
  return true;
}

bool Repeater::AwaitAnswers() {
  for (Duration gap = kRoundTrip; gap < kPatience && !testbed_->sim().violation(); gap *= 2) {
    Pass(gap);
    if (IsAnswered()) return !testbed_->sim().violation();
  }
  stuck_ = true;
  return false;
}

// A subscriber may only be behind.
bool Repeater::AwaitRoom() {
  const auto has_room = [this] { return Queued() < old_queue_ + longest_queue_; };
  if (has_room()) return true;
  Pass(kPatience);
  return has_room();
}

bool Repeater::IsAnswered() const {
  const Node& node = actor_->node();
  if (!node.up() || node.stalled()) return false;
  if (actor_->foreign()) {
    const MqttMonitor& monitor = testbed_->monitor();
    const Input* input = node.input();
    return monitor.StatusOf(node.index()).connected && !monitor.HoldsMessages(node.index()) &&
           (input == nullptr || input->empty());
  }
  // A real client that is offline queues its messages.
  if (actor_->subject() != nullptr && actor_->Backlog() >= Peer::kUnconnected &&
      std::holds_alternative<Publish>(step_->action)) {
    return true;
  }
  // A stray packet is not expected to get it a connection.
  const bool strays = std::holds_alternative<Misbehave>(step_->action);
  return (strays ? actor_->Backlog() % Peer::kUnconnected : actor_->Backlog()) <= old_backlog_;
}

// Where the judge has lost count, each round may have added a message.
uint64_t Repeater::Queued() const {
  uint64_t longest = 0;
  for (const Subject* subject : subjects_) {
    const uint64_t length = testbed_->monitor().LongestQueue(subject->node().index());
    longest = std::max<uint64_t>(longest, length == MqttMonitor::kUncounted ? done_ : length);
  }
  for (const std::unique_ptr<Actor>& client : clients_) {
    if (client) longest = std::max<uint64_t>(longest, client->unacknowledged());
  }
  return longest;
}

void Repeater::Pass(Duration time) {
  testbed_->sim().RunFor(time);
  testbed_->sim().choices().set_cause(cause_);
}

}  // namespace dejanet::swarm
