// A fuzz target, for dejanet_fuzz_test() in defs.bzl.
//
//   DEJANET_FUZZ(input) { DEJANET_CHECK(Decode(Encode(input)) == input); }

#ifndef DEJANET_TESTING_FUZZ_FUZZ_H_
#define DEJANET_TESTING_FUZZ_FUZZ_H_

#include <string_view>

namespace dejanet {

// What DEJANET_FUZZ defines. It fails by crashing.
void FuzzOne(std::string_view /*input*/);

}  // namespace dejanet

#define DEJANET_FUZZ(input) void dejanet::FuzzOne(std::string_view input)  // NOLINT(*-parentheses)

#endif  // DEJANET_TESTING_FUZZ_FUZZ_H_
