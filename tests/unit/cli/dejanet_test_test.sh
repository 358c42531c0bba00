#!/usr/bin/env bash
# What DEJANET_TEST does in a user's test binary.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
mkdir outputs
sample() {
  env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE TEST_UNDECLARED_OUTPUTS_DIR="$PWD/outputs" \
    TEST_TARGET=//my:test "${@:2}" "$root/tests/unit/cli/sample_tests" --gtest_filter="Sample.$1"
}

expect 0 sample Passes

expect 1 sample LosesAMessage
says 'broke rule expectation'
says 'logger.received\(\).size\(\)'
says 'FAULT (reset|partition|one-way-partition)'
says 'bazel test //my:test --test_filter=Sample.LosesAMessage --test_env=DEJANET_SEED=[0-9]+$'
seed=$(sed -En 's/.*DEJANET_SEED=//p' <<<"$output")

expect 1 sample LosesAMessage DEJANET_SEED="$seed"
says 'BROKEN expectation'
expect 1 sample LosesAMessage DEJANET_REPLAY="$(echo outputs/*.replay)"
says 'BROKEN expectation'
if ((seed > 1)); then expect 0 sample LosesAMessage DEJANET_SEEDS=$((seed - 1)); fi
expect 1 sample Passes DEJANET_SEEDS=lots
says 'DEJANET_SEEDS: "lots" is not a whole number'

expect 1 sample Aborts
says 'broke rule crash'
says 'DEJANET_SEED=[0-9]+'
