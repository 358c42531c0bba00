#ifndef DEJANET_TESTS_UNIT_LOOP_MONITORS_FIRST_VERDICT_H_
#define DEJANET_TESTS_UNIT_LOOP_MONITORS_FIRST_VERDICT_H_

#include <string>

#include "dejanet/model/monitors/rule.h"

namespace dejanet {

struct FirstVerdict final : Verdicts {
  void Broken(const Rule& broken, std::string /*detail*/) override {
    if (rule.empty()) rule = broken.name;
  }

  std::string rule;
};

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_LOOP_MONITORS_FIRST_VERDICT_H_
