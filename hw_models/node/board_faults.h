// The faults that only an emulated board has. board_node.cc registers them.

#ifndef DEJANET_HW_MODELS_NODE_BOARD_FAULTS_H_
#define DEJANET_HW_MODELS_NODE_BOARD_FAULTS_H_

#include "dejanet/sim/fault.h"

namespace dejanet::hw {

inline constexpr Fault kTornFlash{23};
inline constexpr Fault kWatchdogReset{24};
inline constexpr Fault kUartOverrun{25};
inline constexpr Fault kInterruptLatency{26};
inline constexpr Fault kModemOutage{27};
inline constexpr Fault kFrameLoss{28};
inline constexpr Fault kFrameRepeat{29};
inline constexpr Fault kFrameReordering{30};
inline constexpr Fault kFrameDelay{31};
inline constexpr Fault kLinkDrop{32};
inline constexpr Fault kLeaseExpiry{33};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_BOARD_FAULTS_H_
