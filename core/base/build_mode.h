// How this code is being compiled. It may choose between two ways to the same result, no more.

#ifndef DEJANET_CORE_BASE_BUILD_MODE_H_
#define DEJANET_CORE_BASE_BUILD_MODE_H_

namespace dejanet {

// Firmware leaves out the shortcuts that spend flash on speed.
#ifdef __OPTIMIZE_SIZE__
inline constexpr bool kFavourSpeed = false;
#else
inline constexpr bool kFavourSpeed = true;
#endif

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_BUILD_MODE_H_
