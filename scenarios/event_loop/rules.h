// What the event loop's search checks from end to end, beyond the loop monitors.

#ifndef DEJANET_SCENARIOS_EVENT_LOOP_RULES_H_
#define DEJANET_SCENARIOS_EVENT_LOOP_RULES_H_

#include <array>

#include "dejanet/model/monitors/rule.h"

namespace dejanet::event_loop {

inline constexpr Rule kStreamCorrupt{"stream-corrupt", "",
                                     "A handler is given the bytes that were sent, in order."};
inline constexpr Rule kStreamIncomplete{
    "stream-incomplete", "",
    "All that was sent reaches an open connection's handler, or its CLOSE after a clean end."};
inline constexpr Rule kBackPressureIgnored{
    "back-pressure-ignored", "", "A full connection is not read, and no buffer passes its cap."};
inline constexpr Rule kOverruleLost{"overrule-lost", "",
                                    "KeepOpen() during ERROR keeps the connection open."};
inline constexpr Rule kWakeupLost{
    "wakeup-lost", "", "Each accepted wakeup reaches its open connection once, in order."};
inline constexpr Rule kTimerOffBeat{
    "timer-off-beat", "",
    "Undisturbed, a timer keeps to its period on the node's monotonic clock."};
inline constexpr Rule kLoopHoards{"loop-hoards", "",
                                  "A loop keeps no spent timer and no closed connection."};

inline constexpr std::array kRules = {&kStreamCorrupt, &kStreamIncomplete, &kBackPressureIgnored,
                                      &kOverruleLost,  &kWakeupLost,       &kTimerOffBeat,
                                      &kLoopHoards};

}  // namespace dejanet::event_loop

#endif  // DEJANET_SCENARIOS_EVENT_LOOP_RULES_H_
