#include "dejanet/scenarios/subjects/board.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/scenarios/subjects/promises.h"

namespace dejanet {
namespace {

constexpr Duration kCheckGap = std::chrono::milliseconds(250);
// Far longer than bytes spend between the firmware and its adapter.
constexpr Duration kQuiet = std::chrono::seconds(1);
constexpr Duration kModemLag = std::chrono::milliseconds(100);
constexpr uint64_t kMostFutileResets = 3;

// The wire shows a read by its acknowledgement, and a write may wait for one too.
constexpr Duration kSlackOnTheWire = std::chrono::seconds(2);

ClientPromise PromiseOf(const FirmwareSettings& settings, bool sends_frames) {
  if (sends_frames) {
    DEJANET_CHECK(!settings.promise);
    return {.reports_application_events = false, .slack = kSlackOnTheWire};
  }
  ClientPromise promise = settings.promise
                              ? WithSettings({.conduct = Conduct::kDejanet}, *settings.promise)
                              : ClientPromise();
  promise.reports_application_events = false;
  // The modem gives connections up for reasons of its own.
  promise.ping_timeout = kForever;
  promise.connect_timeout = {};
  promise.backoff.blur = kModemLag;
  return promise;
}

}  // namespace

ClientAdapter BoardClient(std::shared_ptr<const hw::Image> image,
                          const FirmwareSettings& settings) {
  // A scenario that cannot be read may have no image.
  const bool sends_frames =
      image != nullptr && hw::SendsFrames(settings.adapter.value_or(image->board().adapter));
  return {.kind = sends_frames ? "firmware with its own IP stack" : "firmware",
          .capabilities = {.hardware = true, .sends_frames = sends_frames},
          .promise = PromiseOf(settings, sends_frames),
          .make = [image = std::move(image),
                   settings](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
            return arguments.testbed.sim().Make<BoardSubject>(arguments, image, settings);
          }};
}

BoardSubject::BoardSubject(const ClientAdapter::Arguments& arguments,
                           std::shared_ptr<const hw::Image> image, const FirmwareSettings& settings)
    : testbed_(&arguments.testbed),
      settle_(settings.settle),
      started_(arguments.settings.start),
      board_(testbed_->sim(), arguments.name, std::move(image),
             {settings.label, arguments.settings.host, settings.handle_faults, settings.adapter,
              settings.listens}) {
  testbed_->judge().AddClient(board_.node(), arguments.promise, arguments.settings.port);
  testbed_->sim().OnSettling([this] {
    boots_when_healed_ = board_.boots();
    WindDown(testbed_->sim().now());
  });
  if (!started_) board_.node().CutPower();
}

void BoardSubject::Start() {
  started_ = true;
  testbed_->sim().faults().Boot(node());
}

// Each board is judged at a quiet moment of its own, since a large fleet never has one in common.
void BoardSubject::WindDown(Time healed) {
  Sim& sim = testbed_->sim();
  const hw::NetworkAdapter* adapter = board_.adapter();
  const bool quiet =
      adapter == nullptr || sim.now() - std::max(healed, adapter->last_traffic()) >= kQuiet;
  const bool is_up = adapter != nullptr ? adapter->connected() : board_.futile_resets() == 0;
  const bool done = quiet && is_up && OwesNothing() && SignOfDeath().empty();
  if (!done && sim.now() - healed < settle_) {
    return sim.After(kCheckGap, [this, healed] { WindDown(healed); });
  }
  if (const std::string sign = SignOfDeath(); !sign.empty())
    node().Blame(hw::kFirmwareDeadRule, sign);
  if (sim.violation()) return;
  if (quiet) testbed_->monitor().Settled(testbed_->judge().At(board_.node()));
  if (sim.violation()) return;
  if (!quiet)
    sim.trace().CountNotJudged(board_.node().index(), "what it owed, as it was never quiet");
  board_.node().Note(quiet ? "is switched off"
                           : "is switched off; it was never quiet, so what it owes is not judged");
  board_.node().Crash();
}

std::string BoardSubject::SignOfDeath() const {
  const uint64_t resets = std::min(board_.futile_resets(), board_.boots() - boots_when_healed_);
  if (resets > kMostFutileResets) {
    return absl::StrCat("keeps rebooting: it reset itself ", resets, " times and never connected");
  }
  const std::string hang = node().up() ? board_.board().DescribeHang() : "";
  return hang.empty() ? "" : "hangs: " + hang;
}

bool BoardSubject::OwesNothing() const {
  return testbed_->OwesNothing(board_.node()) &&
         std::ranges::all_of(conditions_, [](const auto& met) { return met(); });
}

}  // namespace dejanet
