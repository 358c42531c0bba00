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
says '^Counts: connections [0-9,]+, published [0-9,]+, delivered [0-9,]+$'
never_says 'warning|Not tested'

# What was not tested does not pass.
for setting in DEJANET_SEEDS=3 DEJANET_SEED=1; do
  expect 1 sample MistypesAFilter $setting
  says '^No verdict: 1 subject was not tested$'
  says '^Not tested: logger subscribed to "temprature", but was never sent a message$'
  expect 0 sample HasABystander $setting
  says '^Enabled, but never struck: disk-full$'
done
expect 1 sample Pases
says 'the filter "Sample.Pases" matches no test'
expect 1 sample Pases {,G}TEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=0
expect 1 sample Passes DEJANET_BREAK_AT=5
says 'DEJANET_BREAK_AT takes effect only with'
expect 3 "$root/tests/unit/cli/mistyped" none 'trustde/*.replay'
says 'has no file trustde/'

expect 1 sample LosesAMessage
says 'broke rule expectation'
says 'logger.received\(\).size\(\)'
says 'FAULT (reset|partition|one-way-partition)'
says 'sensor -> broker +PUBLISH'
says 'bazel test //my:test --test_filter=Sample.LosesAMessage --test_env=DEJANET_SEED=[0-9]+$'
ls outputs/Sample.LosesAMessage-*.{html,pcap}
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
says 'Saved as Sample.Aborts-crash_SIGABRT_.*Sample_Aborts-seed[0-9]+.replay'

head -n -1 outputs/Sample.Aborts*.replay >cut.replay
expect 1 sample Aborts DEJANET_REPLAY=cut.replay
says 'the file is cut short'

expect 1 sample DependsOnItsProcess
says 'broke rule nondeterminism'
says 'first differ at event 2'
expect 1 sample KeepsStateBetweenRuns
says 'one: .*note "again"'
says 'other: .*note "first"'

# Shards cover the seeds of the whole exactly, and each of --runs_per_test has others.
draws() { grep '^draw ' <<<"$output" | sort; }
expect 0 sample PrintsItsSeed DEJANET_SEEDS=7
says 'Never reached:'
says '^  pigs fly$'
whole=$(draws)
sharded=$(for shard in 0 1 2; do
  expect 0 sample 'PrintsItsSeed*' DEJANET_SEEDS=7 {,G}TEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=$shard
  says '^[23] seeds'
  draws
done | sort)
same "$sharded" "$whole"
# A test that is picked by its plain name runs whole on one shard, and no case is without a seed.
expect 0 sample PrintsItsSeed DEJANET_SEEDS=7 {,G}TEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=0
same "$(draws)" "$whole"
expect 0 sample 'PrintsItsSeed*' DEJANET_SEEDS=2 {,G}TEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=2
never_says 'RUN|0 seeds'
expect 0 sample PrintsItsSeed DEJANET_SEEDS=7 TEST_RANDOM_SEED=2
same "$( (draws && echo "$whole") | sort -u | wc -l)" 14

# Once its bug is fixed, a shrunk run passes, though too little of the workload is left for EXPECT.
printf '%s\n' 'dejanet_replay = 1' 'test = "Sample.Passes"' 'seed = "1"' 'rule = "message-lost"' \
  'take_other_steps = false' >shrunk.replay
expect 0 sample Passes DEJANET_REPLAY=shrunk.replay
cp shrunk.replay cut-down.replay
sed -i 's/message-lost/expectation/' shrunk.replay
expect 1 sample Passes DEJANET_REPLAY=shrunk.replay
says 'BROKEN expectation'

# A replay file whose test has been renamed must not pass by being skipped.
sed 's/Sample.Aborts/Sample.Gone/' outputs/Sample.Aborts*.replay >gone.replay
expect 1 sample Passes DEJANET_REPLAY=gone.replay
says 'Sample.Gone, which this program does not have'
# Nor must one whose test the filter leaves out.
expect 1 sample Passes DEJANET_REPLAY="$(echo outputs/Sample.Aborts*.replay)"
says "the filter leaves out the file's test"
expect 0 sample 'Passes:Sample.PrintsItsSeed' DEJANET_REPLAY=cut-down.replay
says SKIPPED

expect 1 sample ChecksModels
says '4 steps broke rule all-decide'
expect 1 sample ChecksModels DEJANET_REPLAY="$(echo outputs/Sample.ChecksModels*.replay)"
says '4 steps broke rule all-decide'
never_says 'states a second|broke no rule'

# A power cut aims at the end of a sync, and shrinking leaves little else.
expect 1 sample TrustsASyncTooSoon DEJANET_SEEDS=30
says '^In [1-4] steps?, cut down from'
expect 1 sample TrustsASyncTooSoon DEJANET_NO_SHRINK=1 DEJANET_KNOWN=known DEJANET_UPDATE_KNOWN=1
never_says 'cut down'
expect 0 sample TrustsASyncTooSoon DEJANET_KNOWN=known DEJANET_JOBS=1
says '^  entry-lost in [0-9]+ runs$'
expect 1 sample LosesAMessage DEJANET_KNOWN=known DEJANET_NO_SHRINK=1
# A known crash or expectation hides no other, and its name holds for other seeds.
many=(sample FailsInManyWays DEJANET_NO_SHRINK=1 DEJANET_KNOWN=ways)
expect 1 "${many[@]}" DEJANET_UPDATE_KNOWN=1
same "$(sed -En 's/^([ce][^ ]*) .*/\1/p' ways | sed 's,/Sample.FailsInManyWays,,' | paste -sd ' ')" \
  "crash/SIGABRT/dejanet::DejanetTestSample_FailsInManyWays crash/exit-3 \
expectation/!text.starts_with('x') expectation/(text.size())<(1) expectation/file.cc:12 \
expectation/text.empty() expectation/text==\"_\""
expect 0 "${many[@]}" TEST_RANDOM_SEED=2
cp ways all-ways
for finding in exit-3 text.empty; do
  grep -v "^[^ ]*$finding" all-ways >ways
  expect 1 "${many[@]}"
  says "Finding: .*$finding"
done
expect 1 sample Passes DEJANET_KNOWN=gone
says 'gone: No such file'
expect 0 sample Passes DEJANET_CORPUS=corpus
says '^Guided: [0-9]+ states'
[[ -n $(ls corpus/Sample.Passes) ]] || fail "the corpus is empty"
expect 1 sample Passes DEJANET_FOR=soon
says 'DEJANET_FOR: "soon" is not a duration'
