#!/usr/bin/env bash
# A search that is stopped keeps what it has found.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
lonely=$root/tests/unit/cli/lonely.toml
# Each job gets a process group, which is what terminals and CI systems signal.
set -m

start() {
  rm -rf dejanet-out log
  "$@" >log 2>&1 &
}
await() {
  until "$@"; do
    kill -0 $! || fail "it ended too soon: $(<log)"
    sleep 0.05
  done
}
logged() { grep -Eqs -- "$1" log; }
saved() { grep -qs '^\[end\]' dejanet-out/*.replay; }
# Usage: stop SIGNAL STATUS
stop() {
  local status=0
  kill -s "$1" -- -$!
  wait $! || status=$?
  output=$(<log)
  same $status "$2"
}

endless=("$dejanet" run "$lonely" --for 1h --keep-going --jobs 1 --junit result.xml)
for signal in INT TERM HUP; do
  start "${endless[@]}"
  await saved
  stop $signal 1
  says '^FAILED: 1 rule broken$'
  grep -q 'failures="1" errors="0"' result.xml
done

start "${endless[@]}"
await saved
stop KILL 137
grep -q 'dejanet did not finish' result.xml
expect 1 "$dejanet" replay dejanet-out/*.replay

# A log shows progress, and nohup still keeps a search going.
start nohup "${endless[@]}"
await saved
kill -s HUP $!
await logged '^[0-9,]+ seeds, [0-9,]+ a second, 1 finding$'
stop TERM 1
never_says $'\e|\r'

start "$dejanet" check two-phase --set managers=16 --jobs 1 --depth-first
await logged '^[0-9,]+ states?, .* depth'
stop TERM 3
says '^INCOMPLETE: interrupted'

# A test reports, and then ends the program as the signal would have.
start env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE DEJANET_SEEDS=1000000000 \
  "$root/tests/unit/cli/sample_tests" --gtest_filter='Sample.Passes:Sample.Aborts'
await logged '^[0-9,]+ of 1,000,000,000 seeds'
stop TERM 143
says 'Stopped early'
never_says 'RUN.*Aborts'

# The time limit covers shrinking. The one run of a fuzzer's input is never cut short.
printf '\377%.0s' {1..64} >input
expect 1 "$dejanet" run "$lonely" --fuzz-input input --out unhurried
expect 0 grep 'take_other_steps = false' unhurried/*.replay
expect 1 "$dejanet" run "$lonely" --fuzz-input input --out hurried --for 1us
expect 1 grep 'take_other_steps = false' hurried/*.replay
