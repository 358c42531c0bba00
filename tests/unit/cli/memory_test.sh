#!/usr/bin/env bash
# dejanet's own lack of memory is an error, and no finding.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

runs_out() {
  expect 2 bash -c 'ulimit -v 150000 && exec "$@"' - "$root/dejanet" "$@"
  says 'dejanet ran out of memory'
  never_says 'crash|FAILED'
}

printf '%s\n' '[broker.hub]' '[clients.device]' 'count = 100000' >crowd.toml
runs_out run crowd.toml --jobs 1 --keep-going --junit result.xml
grep -q '<error message="dejanet ran out of memory"' result.xml
runs_out run crowd.toml --enumerate 0
runs_out replay crowd.toml --seed 1
runs_out replay crowd.toml --seed 1 --break-at 0
runs_out check two-phase --set managers=16 --jobs 1
# Here there is not even room for all the threads.
runs_out check two-phase --set managers=16 --jobs 60
printf '%s\n' 'dejanet_replay = 1' 'test = "A.B"' '[start]' '"a b" = "0*100000000"' >huge.replay
runs_out replay huge.replay
[[ ! -e dejanet-out ]] || fail "it saved a finding"

# With memory to spare, an absurd request is a bug in the code that made it.
expect 1 env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE \
  "$root/tests/unit/cli/sample_tests" --gtest_filter=Sample.AsksForTooMuch
says 'broke rule crash'
says 'bad_alloc'
