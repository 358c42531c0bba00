// One run with guests that are probes, and the lines that they print.

#ifndef DEJANET_TESTS_INTEROP_GUESTS_TRIAL_H_
#define DEJANET_TESTS_INTEROP_GUESTS_TRIAL_H_

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/os/text.h"
#include "dejanet/sim/guest/guest.h"

namespace dejanet {

inline guest::Program Probe(std::vector<std::string> words) {
  words.insert(words.begin(), "tests/interop/guests/probe");
  return {words};
}

struct Trial {
  explicit Trial(uint64_t seed = 1) : source(seed) {}

  Guest& Add(const std::string& name, const guest::Program& program, GuestOptions options = {}) {
    options.on_line = [this](std::string_view line) {
      lines.emplace_back(line);
      timed_lines.push_back(DurationText(sim.now().time_since_epoch()) + " " + lines.back());
    };
    return sim.Make<Guest>(sim, name, program, options);
  }

  Trial& Run(std::vector<std::string> words, Duration duration = std::chrono::minutes(1)) {
    Add("guest", Probe(std::move(words)));
    sim.RunFor(duration);
    return *this;
  }

  std::string verdict() const {
    return sim.violation() ? sim.violation()->rule + ": " + sim.violation()->detail : "";
  }
  std::string finding() const { return sim.violation() ? sim.violation()->finding() : ""; }

  std::vector<std::string> lines;
  std::vector<std::string> timed_lines;
  SeededSource source;
  Sim sim{source};
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_INTEROP_GUESTS_TRIAL_H_
