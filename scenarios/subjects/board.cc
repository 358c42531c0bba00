#include "dejanet/scenarios/subjects/board.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "dejanet/scenarios/subjects/promises.h"

namespace dejanet {
namespace {

constexpr Duration kCheckGap = std::chrono::milliseconds(250);
// Far longer than bytes spend between the firmware and its modem.
constexpr Duration kQuiet = std::chrono::seconds(1);
constexpr Duration kModemLag = std::chrono::milliseconds(100);
constexpr uint64_t kMostFutileResets = 3;

ClientPromise PromiseOf(const FirmwareSettings& settings) {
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
  return {.kind = "firmware",
          .capabilities = {.hardware = true},
          .promise = PromiseOf(settings),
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
             {settings.label, arguments.settings.host, settings.handle_faults}) {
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
  const hw::Modem* modem = board_.modem();
  const bool quiet =
      modem == nullptr || sim.now() - std::max(healed, modem->last_traffic()) >= kQuiet;
  const bool is_up = modem != nullptr ? modem->connected() : board_.futile_resets() == 0;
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
