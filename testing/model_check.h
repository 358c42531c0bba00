// Model-checks inside a GoogleTest.
//
//   TEST(Handshake, NeverStalls) { EXPECT_TRUE(dejanet::Holds(Handshake{.retries = 2})); }
//
// A failure prints the counterexample, saves it, and says how DEJANET_REPLAY plays it again. A
// search that stops at a limit fails too.

#ifndef DEJANET_TESTING_MODEL_CHECK_H_
#define DEJANET_TESTING_MODEL_CHECK_H_

#include <utility>

#include "dejanet/model/explore/check.h"
#include "gtest/gtest.h"

namespace dejanet {

testing::AssertionResult Holds(const explore::AnyModel& model,
                               const explore::Options& options = {});

template <explore::Model M>
testing::AssertionResult Holds(M model, const explore::Options& options = {}) {
  const explore::TypedModel<M> typed(std::move(model));
  return Holds(static_cast<const explore::AnyModel&>(typed), options);
}

}  // namespace dejanet

#endif  // DEJANET_TESTING_MODEL_CHECK_H_
