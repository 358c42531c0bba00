#!/usr/bin/env bash
# What was tested is said, and what was not does not pass.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet

# Usage: scenario LINES...   Writes s.toml, with a broker and a sensor that publishes ten times.
scenario() {
  printf '%s\n' 'duration = "10s"' '[clients.sensor]' \
    'publish = { topic = "heat", every = "1s", qos = 1 }' '[broker.hub]' "$@" >s.toml
}
# Usage: run STATUS ARGUMENTS...
run() { expect "$1" "$dejanet" run s.toml "${@:2}"; }
# Usage: replay_file STATUS LINES...   Replays s.toml calmly, from a file with these lines.
replay_file() {
  printf '%s\n' 'dejanet_replay = 2' 'scenario = "s.toml"' "${@:2}" '[files]' "'s.toml' = '''" \
    "$(<s.toml)" "'''" '[end]' >s.replay
  expect "$1" "$dejanet" replay --trust s.replay
}
readonly shrunk='take_other_steps = false'
readonly reader=('[clients.reader]' 'count = 2' 'subscribe = { topic = "heat" }')
readonly deaf=('[clients.deaf]' 'subscribe = { topic = "haet" }')

# The counts, in every form and over every transport.
for transport in tcp wss; do
  scenario "transport = '$transport'" "${reader[@]}"
  run 0 --seeds 3 --junit result.xml
  says '^Counts: connections 9, published 30, delivered 60$'
  never_says 'warning|Not |never'
done
grep -q '<property name="delivered" value="60"/>' result.xml
expect 0 "$dejanet" replay s.toml --seed 1
says '^Counts: connections 3, published 10, delivered 20$'
for command in run replay; do
  expect 0 "$dejanet" $command s.toml --seed 1 --json
  same "$(field connections) $(field published) $(field delivered)" '3 10 20'
  says '"untested": \[\]'
done
echo '[event_loop]' >s.toml
run 0 --seeds 1 --json
same "$(field delivered)" 0

# A subject that was never judged.
refused=('max_keepalive = 5' '[clients.old]' 'version = "3.1.1"')
scenario "${refused[@]}"
run 3 --seeds 2 --junit result.xml
says '^Not tested: old was never judged: its broker refused it$'
says '^NO VERDICT: 1 subject was not tested$'
never_says PASSED
grep -q 'failures="0" errors="1"' result.xml
grep -q '<error message="1 subject was not tested">Not tested: old ' result.xml
for command in run replay; do
  expect 3 "$dejanet" $command s.toml --seed 1 --json
  same "$(field subject)" old
done
run 3 --enumerate 0
replay_file 3
says '^NO VERDICT'
replay_file 0 "$shrunk"
never_says 'Not tested'
scenario "${refused[@]}" 'bystander = true'
run 0 --seeds 2
scenario '[broker.spare]'
run 3 --seeds 1
says '^Not tested: spare was never judged: no client reached it$'

# No shrinking explains a program that never even tries.
scenario '[clients.idler]' 'command = ["true"]' 'count = 5'
run 3 --seeds 1
says '^Not tested: idler-1, idler-2, idler-3 and 2 more: each was never judged: it never tried'
replay_file 3 "$shrunk"

# A subscriber that was never sent anything.
scenario "${reader[@]}" "${deaf[@]}"
for part in '--seeds 1' '--seed 1' '--seeds 4 --shard 1/2'; do
  read -ra words <<<"$part"
  run 3 "${words[@]}"
  says '^Not tested: deaf subscribed to "haet", but was never sent a message$'
  never_says reader
done
# A few runs may have been unlucky with their faults. A whole sweep, or many runs, were not.
scenario "${deaf[@]}" '[[step]]' 'at = "1s"' 'do = "reset"' 'on = "deaf"'
run 0 --seed 1
says '^warning: deaf subscribed'
run 0 --seeds 18 --shard 1/2
run 3 --seeds 20 --shard 1/2
run 3 --seeds 1
# One seed that sends it something is enough.
scenario '[clients.late]' 'start = "9985ms"' 'link.jitter = "4ms"' 'subscribe = { topic = "heat" }'
statuses=$(for seed in {1..20}; do
  "$dejanet" run s.toml --seed "$seed" >/dev/null && echo 0 || echo $?
done | sort -u | xargs)
same "$statuses" '0 3'
run 0 --seeds 20
never_says warning

# Usage: warns REASON LINES...
warns() {
  scenario "${@:2}"
  run 0 --seeds 1
  says "^warning: .* never sent a message; $1"
  says '^PASSED$'
}
mortal=('[clients.mortal]' 'will.topic = "gone/mortal"' '[clients.mourner]')
warns 'it may be waiting for a will' "${mortal[@]}" 'subscribe = { topic = "gone/+" }'
run 0 --seeds 1 --json
same "$(field subject)" mourner
scenario "${mortal[@]}" 'subscribe = { topic = "goen/+" }'
run 3 --seeds 1
warns 'others of its group were' '[clients.lamp]' 'count = 2' 'subscribe = { topic = "{name}" }' \
  '[clients.switch]' 'publish = { topic = "lamp-1", delay = "1s" }'
# shellcheck disable=SC2016  # It is MQTT's dollar.
share='subscribe = { topic = "$share/g/job" }'
warns 'others that share' '[clients.one]' "$share" '[clients.other]' "$share" \
  '[clients.boss]' 'publish = { topic = "job", delay = "1s" }'

# Faults that never struck.
scenario 'persistence = true' '[faults]' 'resets = true' 'torn_writes = true' 'every = "1s"'
run 0 --seeds 10
says '^Enabled, but never struck: torn-write$'
run 0 --seeds 10 --json
says '^ +"torn-write"$'

# A rule that is waived was not judged.
scenario 'max_packet_size = 50' '[clients.big]' 'version = "3.1.1"' \
  'publish = { topic = "t", qos = 1, size = 99 }'
sed -i '1i waive = "never-idle"' s.toml
run 0 --seeds 2
says '^Not judged: never-idle broke, but is waived \(2 times\)$'
run 0 --seeds 2 --json
says '"reason": "never-idle broke, but is waived"'

# A shard with no seed.
scenario
run 0 --seeds 2 --shard 2/8
run 2 --seeds 2 --shard 3/8
says '3/8 of 2 seeds is no seed at all'

# Settings that cannot take effect.
# Usage: in_table LINES MESSAGE BAD GOOD   The lines are bad input before BAD, and not before GOOD.
in_table() {
  scenario "$1" "$3"
  run 2 --seeds 1
  says "^s.toml:[0-9]+: $2"
  scenario "$1" "$4"
  run 0 --seeds 1
}
in_table $'[faults]\ndisk = true\n[clients.c]' 'disk: .*no node has a disk' '' 'persistence = true'
in_table '[faults]' 'hardware: .*no node runs firmware' 'hardware = true' 'hardware = false'
in_table $'[faults]\nevery = "1s"' 'every: it cannot' 'delays = true' 'resets = true'
in_table $'[faults]\nlongest = "1s"' 'longest: it cannot' 'resets = true' 'crash = "hub"'
in_table $'[clients.c]\nspread = "1s"' 'spread: it cannot' '' 'count = 2'
in_table $'[clients.c]\nsession_expiry = "1s"' 'session_expiry: it cannot' 'version = "3.1.1"' ''
in_table $'[clients.c]\nexpect.min_received = 1' 'expect: .*subscribes to nothing' '' "${reader[2]}"
step=$'[[step]]\nat = "1s"\non = "hub"\ndo = "partition"\nfor = "1s"'
in_table "$step" 'from: it cannot' 'from = "hub"' 'from = "sensor"'
step=$'[clients.g]\ncommand = ["true"]\nbystander = true\n[[step]]\nat = "1s"\non = "g"'
in_table "$step"$'\ndo = "clock-step"' 'by: it cannot' 'by = "-1s"' 'by = "1s"'
# A replay file runs whatever its scenario has to spare.
scenario '[faults]' 'disk = true'
replay_file 0

# A finding has a level and a subject, and the statements have a table.
expect 1 "$dejanet" run "$root/tests/unit/cli/lonely.toml" --seed 1 --json
same "$(field level)" promise
says '"statements": \[\]'
says '"advice": \[\]'
expect 0 "$dejanet" list statements
says '^  MQTT-3.1.2-8 +judged +will-missing$'
says '^  MQTT-4.7.3-3 +unobservable +The format'
expect 0 "$dejanet" list statements --json
same "$(field version) $(field id) $(field broker) $(field client)" '5.0 MQTT-1.5.4-1 judged judged'
