#!/usr/bin/env bash
# `dejanet check`, and the replay of its counterexamples.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet() { "$root/dejanet" "$@"; }

expect 0 dejanet check two-phase --set managers=5 --json
same "$(field states) $(field transitions) $(field complete)" "8832 58145 true"
same "$(field violation)" null
expect 0 dejanet check two-phase --set 'managers = 5' --symmetry --exact --depth-first
says '^314 states'
never_says 'chance'

expect 3 dejanet check two-phase --max-depth 2
says 'INCOMPLETE: stopped at the depth limit'
expect 3 dejanet check two-phase --set managers=16 --for 50ms --json
same "$(field complete) $(field limit)" "false time"
expect 3 dejanet check two-phase --set managers=16 --max-memory 1
says 'memory limit'

expect 1 dejanet check two-phase --set may_crash=1 --set must_decide=1
says '^ +[0-9]  the coordinator crashes$'
says 'coordinator: undecided -> crashed'
says '4 steps broke rule all-decide'
file=$(echo dejanet-out/*.replay)
says "replay $file"
expect 1 dejanet replay "$file"
says '4 steps broke rule all-decide'
expect 2 dejanet replay "$file" --pcap out.pcap
says 'takes no options but --json and --html'
expect 1 dejanet replay "$file" --html page.html
grep -q '"text":"the coordinator crashes"' page.html
sed 's/"may_crash" = "1"/"may_crash" = "0"/' "$file" >changed.replay
expect 0 dejanet replay changed.replay
says '"the coordinator crashes", is not possible'
sed 's/initial_state = 0/initial_state = 7/' "$file" >changed.replay
expect 2 dejanet replay changed.replay
says 'changed.replay: the model has no initial state 7'

expect 2 dejanet check qouta
says 'unknown model "qouta"; did you mean "quota"'
expect 2 dejanet check quota --set mesages=1
says 'did you mean "messages"'
expect 2 dejanet check quota --set messages=lots
says 'messages: "lots" is not a whole number from 1 to 9'
expect 2 dejanet check quota --set messages
says 'is not NAME=VALUE'
expect 2 dejanet check quota --symmetry
says 'no symmetry'

expect 0 dejanet list
says '^  two-phase '
says '^    managers=3 '
