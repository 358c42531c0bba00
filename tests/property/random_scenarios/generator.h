// Random legal scenario files, of dejanet's own broker and client. A seed gives the same file on
// every host.

#ifndef DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_GENERATOR_H_
#define DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_GENERATOR_H_

#include <cstdint>
#include <map>
#include <string>

namespace dejanet::random_scenarios {

inline constexpr char kScenarioFile[] = "random.toml";

struct Generated {
  std::map<std::string, std::string> files;  // kScenarioFile, and those that it names.
  std::string must_break;                    // The rule that it was written to break, if any.
};

Generated Generate(uint64_t seed);

}  // namespace dejanet::random_scenarios

#endif  // DEJANET_TESTS_PROPERTY_RANDOM_SCENARIOS_GENERATOR_H_
