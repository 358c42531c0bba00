#include "dejanet/scenarios/nodes/firmware_node.h"

#include <algorithm>
#include <chrono>

#include "dejanet/scenarios/nodes/promises.h"

namespace dejanet {
namespace {

constexpr Duration kCheckGap = std::chrono::milliseconds(250);
// Far longer than bytes spend between the firmware and its modem.
constexpr Duration kQuiet = std::chrono::seconds(1);
constexpr Duration kModemLag = std::chrono::milliseconds(100);

ClientPromise PromiseOf(const FirmwareSettings& settings) {
  ClientPromise promise =
      settings.promise ? dejanet::PromiseOf(*settings.promise) : ClientPromise();
  promise.reports_application_events = false;
  // The modem gives connections up for reasons of its own.
  promise.ping_timeout = kForever;
  promise.connect_timeout = {};
  promise.backoff.blur = kModemLag;
  return promise;
}

struct Probe final : Verdicts {
  void Broken(const Rule& /*rule*/, std::string /*detail*/) override { broken = true; }

  bool broken = false;
};

}  // namespace

hw::BoardNode& FleetFirmware::board() const { return firmware_->board(); }

void FleetFirmware::KeepOnUntil(std::function<bool()> condition) const {
  firmware_->KeepOnUntil(std::move(condition));
}

FirmwareNode::FirmwareNode(FleetContext& context, std::string name,
                           std::shared_ptr<const hw::Image> image, const FirmwareSettings& settings)
    : context_(&context),
      settle_(settings.settle),
      board_(context.sim(), std::move(name), std::move(image),
             {settings.label, settings.host, settings.handle_faults}) {
  context.judge().AddClient(board_.node(), PromiseOf(settings), settings.port);
  context.sim().OnSettling([this] { WindDown(context_->sim().now()); });
}

// Each board is judged at a quiet moment of its own, since a large fleet never has one in common.
void FirmwareNode::WindDown(Time healed) {
  Sim& sim = context_->sim();
  const hw::Modem* modem = board_.modem();
  const bool quiet =
      modem == nullptr || sim.now() - std::max(healed, modem->last_traffic()) >= kQuiet;
  const bool done = quiet && (modem == nullptr || modem->connected()) && OwesNothing();
  if (!done && sim.now() - healed < settle_) {
    return sim.After(kCheckGap, [this, healed] { WindDown(healed); });
  }
  if (quiet) context_->monitor().Settled(context_->judge().At(board_.node()));
  if (sim.violation()) return;
  if (!quiet)
    sim.trace().CountNotJudged(board_.node().index(), "what it owed, as it was never quiet");
  board_.node().Note(quiet ? "is switched off"
                           : "is switched off; it was never quiet, so what it owes is not judged");
  board_.node().Crash();
}

bool FirmwareNode::OwesNothing() const {
  Probe probe;
  context_->monitor().Settled({board_.node().index(), board_.node().Now(), probe});
  return !probe.broken && std::ranges::all_of(conditions_, [](const auto& met) { return met(); });
}

}  // namespace dejanet
