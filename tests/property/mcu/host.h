#ifndef DEJANET_TESTS_PROPERTY_MCU_HOST_H_
#define DEJANET_TESTS_PROPERTY_MCU_HOST_H_

namespace dejanet::hw {

// Where it should, the tests make sure that they have not compared the interpreter with itself.
#ifdef __x86_64__
inline constexpr bool kHostCompiles = true;
#else
inline constexpr bool kHostCompiles = false;
#endif

}  // namespace dejanet::hw

#endif  // DEJANET_TESTS_PROPERTY_MCU_HOST_H_
