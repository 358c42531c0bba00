#!/usr/bin/env bash
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

counter=$root/examples/protocol/counter
cp "$root/examples/protocol/counter.toml" buggy.toml

# The bug is found, and shrinks from a longer run to a few steps.
expect 1 "$counter" run buggy.toml --no-shrink --json
(($(field steps) > 6)) || fail "there was nothing to shrink"
expect 1 "$counter" run buggy.toml --json
same "$(field rule)" miscounted
(($(field steps) <= 6)) || fail "it did not shrink to 6 steps"

expect 1 "$counter" replay "$(field replay_file)"
says 'rule miscounted: Each request counts once'
says 'user-[1-3] -> server +INCREMENT id=1'
says 'server -> user-[1-3] +COUNT 2'

sed '/forgets_ids/d' buggy.toml >fixed.toml
expect 0 "$counter" run fixed.toml
{ echo 'waive = "miscounted"' && cat buggy.toml; } >waived.toml
expect 0 "$counter" run waived.toml
expect 0 "$counter" list
says '^  miscounted +Each request'

# Its nodes take part in steps, and its keys are checked like any others.
step() { cat fixed.toml && printf '[[step]]\nat = "5s"\non = "server"\n%s\n' "$1"; }
step $'do = "crash"\nfor = "1s"' >crash.toml
expect 1 "$counter" run crash.toml
says 'FAULT crash'
step 'do = "stop"' >stop.toml
expect 2 "$counter" run stop.toml
says 'stop.toml:[0-9]+: on: only a fault can be done'
sed 's/forgets_ids/forget_ids/' buggy.toml >misspelt.toml
expect 2 "$counter" run misspelt.toml
says 'misspelt.toml:4: unknown key "forget_ids"; did you mean "forgets_ids"'
