// How a run starts old. Its first steps bring about at once what would take a real system weeks,
// and the ordinary steps then meet that state. Each is a step like any other, so it shrinks.

#ifndef DEJANET_SCENARIOS_SWARM_HISTORY_H_
#define DEJANET_SCENARIOS_SWARM_HISTORY_H_

#include <cstdint>
#include <optional>

#include "dejanet/scenarios/swarm/draw_parts.h"
#include "dejanet/scenarios/swarm/features.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

// What there has been much of.
enum class History : uint8_t {
  kNone,
  kUptime,
  kQueue,
  kSubscriptions,
  kRetained,
  kDepartedClients,  // With their sessions and wills, each on a timer.
  kJournal,          // It ends close to 1 MiB, where dejanet's broker compacts it.
  kWraparound,       // More messages than there are packet ids.
};

inline constexpr uint64_t kStepsOfHistory = 3;

// Adds what the history needs to `features`, and what would spoil it to `without`.
History DrawHistory(const Dice& dice, bool wraps, Features& features, Features& without);
// Fits the parties to their parts in it.
void CastHistory(History history, Setup& setup);
// One of the first kStepsOfHistory. It may be nothing.
std::optional<Step> DrawPastStep(const Parts& parts, History history, const Setup& setup,
                                 uint64_t number);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_HISTORY_H_
