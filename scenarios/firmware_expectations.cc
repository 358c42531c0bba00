// What only a firmware's console can tell: that its timers run, and what it meant to send.

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/firmware.h"

namespace dejanet {
namespace {

constexpr Duration kBootAllowance = std::chrono::seconds(5);

class Pulse {
 public:
  Pulse(hw::BoardNode& board, std::string text, Duration every)
      : board_(&board), text_(std::move(text)), every_(every) {
    board.OnConsoleLine([this](std::string_view line) {
      if (line.find(text_) != std::string_view::npos) OnBeat();
    });
    Watch();
  }

 private:
  Node& node() const { return board_->node(); }
  bool has_beaten() const { return boot_ == board_->boots(); }
  Duration Waited() const { return node().Now() - (has_beaten() ? last_ : board_->booted_at()); }

  void Watch() {
    if (node().up()) CheckLateness();
    node().sim().InBackground(every_, [this] { Watch(); });
  }

  void CheckLateness() const {
    if (Waited() <= every_ + every_ / 10 + (has_beaten() ? Duration() : kBootAllowance)) return;
    Fail(absl::StrCat("went ", DurationText(Waited()), " without printing \"", text_, "\""));
  }

  void OnBeat() {
    CheckLateness();
    if (has_beaten() && Waited() < every_ - every_ / 10) {
      Fail(absl::StrCat("printed \"", text_, "\" again after ", DurationText(Waited())));
    }
    last_ = node().Now();
    boot_ = board_->boots();
  }

  void Fail(const std::string& deed) const {
    node().Blame("expect-prints",
                 absl::StrCat(deed, "; the scenario expects it every ", DurationText(every_)));
  }

  hw::BoardNode* board_;
  std::string text_;
  Duration every_;
  Time last_;
  uint64_t boot_ = 0;  // In which it last printed the text.
};

// Zero if `text` does not start with a number.
uint64_t LeadingNumber(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

class Stamps {
 public:
  Stamps(Fleet fleet, const std::vector<FleetFirmware>& senders, FleetClient receiver)
      : fleet_(fleet), receiver_(receiver) {
    for (const FleetFirmware& sender : senders) Follow(sender);
    receiver.OnMessage([this](const AppMessage& message) { OnPayload(message.payload); });
    sim().OnSettling([this] {
      for (auto& [name, count] : counts_) count.due = count.printed;
    });
    sim().OnSettled([this] { CheckAllArrived(); });
  }

 private:
  struct Count {
    uint64_t printed = 0;
    uint64_t due = 0;
    uint64_t received = 0;
  };

  Sim& sim() const { return receiver_.node().sim(); }

  void Follow(FleetFirmware sender) {
    const std::string name(sender.node().name());
    Count& count = counts_[name];
    sender.board().OnConsoleLine([&count, prefix = name + "#"](std::string_view line) {
      const size_t start = line.find(prefix);
      if (start == std::string_view::npos) return;
      count.printed = std::max(count.printed, LeadingNumber(line.substr(start + prefix.size())));
    });
    sender.KeepOnUntil([&count] { return count.received >= count.due; });
  }

  void OnPayload(std::string_view payload) {
    const size_t hash = payload.find('#');
    const auto sender = counts_.find(payload.substr(0, hash));
    if (hash == std::string_view::npos || sender == counts_.end()) return;
    const uint64_t number = LeadingNumber(payload.substr(hash + 1));
    const uint64_t last = std::exchange(sender->second.received, number);
    if (last == 0 || number == last + 1) return;
    Fail(absl::StrCat("got ", sender->first, "#", number, " straight after #", last));
  }

  void CheckAllArrived() const {
    for (const auto& [name, count] : counts_) {
      // A replay may have left out the receiver's start or subscription.
      if (count.received >= count.due || (count.received == 0 && fleet_.left_out_steps())) continue;
      Fail(absl::StrCat("never got ", name, "#", count.due, ", which its sender's console showed"));
    }
  }

  void Fail(const std::string& deed) const { receiver_.node().Blame("expect-exactly-once", deed); }

  Fleet fleet_;
  FleetClient receiver_;
  std::map<std::string, Count, std::less<>> counts_;  // By sender.
};

}  // namespace

void ExpectPrints(FleetFirmware firmware, std::string text, Duration every) {
  DEJANET_CHECK(every > Duration::zero());
  firmware.node().sim().Make<Pulse>(firmware.board(), std::move(text), every);
}

void ExpectExactlyOnce(Fleet fleet, const std::vector<FleetFirmware>& senders,
                       FleetClient receiver) {
  receiver.node().sim().Make<Stamps>(fleet, senders, receiver);
}

}  // namespace dejanet
