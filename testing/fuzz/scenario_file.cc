// The fuzz target for a scenario file, which dejanet_fuzz_test() names in the environment.

#include "dejanet/scenarios/scenario_file.h"

#include <cstdlib>
#include <iostream>
#include <string>

#include "dejanet/os/text.h"
#include "dejanet/testing/fuzz/fuzz.h"
#include "dejanet/testing/fuzz/scenario.h"

DEJANET_FUZZ(input) {
  static const char* const kPath = std::getenv("DEJANET_FUZZ_SCENARIO");
  static const auto kScenario = LoadScenario(kPath == nullptr ? "$DEJANET_FUZZ_SCENARIO" : kPath);
  if (!kScenario.ok()) {
    std::cerr << PrintableLines(std::string(kScenario.status().message()), "");
    std::_Exit(2);
  }
  FuzzScenario(kScenario->run, input,
               "To shrink it: dejanet run " + ShellWord(kPath) + " --fuzz-input FILE");
}
