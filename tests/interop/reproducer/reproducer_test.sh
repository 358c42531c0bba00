#!/usr/bin/env bash
# Each reproducer is played for real against a toy that has the bug, and against one that does not.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
python=/usr/bin/python3
cp "$root/tests/interop/reproducer/toy.py" "$root/scenarios/reproducer/packets.py" .

# Usage: broker_with HABIT [LINE]...   Writes HABIT.toml. The slack is for a busy machine.
broker_with() {
  cat >"$1.toml" <<'END'
duration = "3s"
[clients.app]
client_id = "\"\"\")#é"
clean_start = false
subscribe = { topic = "'\"\\é😀 `<b>", qos = 1 }
[clients.sensor]
publish = { topic = "'\"\\é😀 `<b>", qos = 1, delay = "300ms", size = 200 }
[broker.hub]
files = ["toy.py", "packets.py"]
promise = { slack = "10s", durability = "clean-stop" }
END
  printf '%s\n' "command = [\"$python\", \"toy.py\", \"broker\", \"{port}\", \"$1\"]" "${@:2}" \
    >>"$1.toml"
}

# Usage: write NAME RULE   Writes NAME.py for the finding of NAME.toml.
write() {
  expect 1 "$dejanet" replay "$1.toml" --seed 1 --reproducer "$1.py"
  says "broke rule $2"
  says "Wrote the bug report $1.report.md"
}

# Usage: plays STATUS PATTERN NAME ARGUMENT...   They take real time, so they go side by side.
plays=()
plays() {
  (
    expect "$1" "$python" -I -S "$3.py" "${@:4}"
    says "$2"
  ) &
  plays+=($!)
}
toy=(-- "$python" toy.py broker @PORT@)

# A packet too many. It comes only once the first has been acknowledged by its own identifier.
broker_with doubles
expect 1 "$dejanet" run doubles.toml --seeds 1 --json
replay_file=$(field replay_file)
expect 1 "$dejanet" replay "$replay_file" --reproducer doubles.py
plays 1 'THE BUG IS THERE' doubles --start
plays 1 'PUBACK\(id=500\)' doubles "${toy[@]}" doubles renumbers
plays 0 'THE BUG IS GONE' doubles "${toy[@]}"
plays 2 'CANNOT TELL: the broker did not let .* in' doubles "${toy[@]}" refuses
plays 2 'CANNOT TELL' doubles "${toy[@]}" crashes
plays 2 'CANNOT TELL: the run went another way' doubles "${toy[@]}" doubles labels
plays 2 'CANNOT TELL: there is no program' doubles --program ./absent
plays 2 'CANNOT TELL: the broker did not come to listen' doubles -- true

output=$(<doubles.report.md)
for line in '^## Version' '^    toy version 1.5$' '^## Steps' 'c1 <- SUBACK' '^## Expected' \
  '^## Seen' '^    hub sent' '^## Statement' '^    MQTT-'; do
  says "$line"
done
never_says '^[^ ].*<b>'
output=$(<doubles.py)
says 'PUBLISH\(topic='
never_says 'é'

# Nothing listens on a port that is bound and no more.
expect 2 "$python" -c '
import socket, subprocess, sys
held = socket.socket()
held.bind(("127.0.0.1", 0))
sys.exit(subprocess.call([sys.executable, "doubles.py", "--port", str(held.getsockname()[1])]))'
says 'CANNOT TELL: cannot connect to 127.0.0.1'

# A packet that never comes.
broker_with drops
write drops message-lost
plays 1 'THE BUG IS THERE' drops --start
plays 0 'THE BUG IS GONE: .* now got PUBLISH' drops "${toy[@]}"

broker_with crashes
write crashes crash
plays 1 'THE BUG IS THERE' crashes --start
plays 0 'THE BUG IS GONE' crashes "${toy[@]}"

restart=('[[step]]' 'at = "1s"' 'on = "hub"' 'do = "stop"' '[[step]]' 'at = "1500ms"' 'on = "hub"'
  'do = "start"')
broker_with forgets "${restart[@]}"
write forgets session-lost
plays 1 'THE BUG IS THERE' forgets --start
plays 0 'THE BUG IS GONE' forgets "${toy[@]}"
plays 2 'must start the program' forgets

cat >floods.toml <<END
duration = "3s"
[broker.hub]
max_inflight_messages = 1
[clients.toy]
command = ["$python", "toy.py", "client", "{port}", "{host}", "floods"]
files = ["toy.py", "packets.py"]
promise.slack = "10s"
END
write floods window-overrun
toy=(-- "$python" toy.py client @PORT@ 127.0.0.1)
plays 1 'THE BUG IS THERE' floods "${toy[@]}" floods renumbers
plays 0 'THE BUG IS GONE' floods "${toy[@]}"
plays 2 'CANNOT TELL: the client never connected' floods -- true

# A client that takes commands, with whichever bug the search finds first.
cp "$root/examples/clients/paho_adapter.py" .
cat >paho.toml <<END
[swarm]
without = ["waits", "long-waits", "keepalive", "clock-faults", "aimed-faults", "crashes",
           "network-faults", "network-noise", "illegal", "oddities", "refusals", "restrictions"]
[clients.device]
command = ["$python", "paho_adapter.py"]
files = ["paho_adapter.py"]
END
expect 1 "$dejanet" run paho.toml --jobs 1 --json
expect 1 "$dejanet" replay "$(field replay_file)" --reproducer told.py
plays 1 'tells the program .connect host=127.0.0.1 port=[0-9]' told --start --slack 20

# Usage: refuses PATTERN ARGUMENT...
refuses() {
  expect 2 "$dejanet" replay "${@:2}"
  says "$1"
  [[ ! -e no.py && ! -e no.report.md ]] || fail "it wrote a file all the same"
}
broker_with none
refuses 'the run breaks no rule' none.toml --seed 1 --reproducer no.py
broker_with drops '[[step]]' 'at = "100ms"' 'on = "hub"' 'do = "wall-clock-step"' 'by = "1h"'
refuses "a fault of the program's clock" drops.toml --seed 1 --reproducer no.py
printf '%s\n' '[broker.hub]' '[clients.app]' 'start = "2s"' 'expect.connected_by = "1s"' >own.toml
refuses 'cannot write one' own.toml --seed 1 --reproducer no.py
refuses 'must end in .py' "$replay_file" --reproducer no.txt
refuses 'it is an input' "$replay_file" --reproducer "$replay_file"
refuses 'it is an input' doubles.toml --seed 1 --reproducer toy.py
refuses 'named for two outputs' "$replay_file" --reproducer no.py --html no.report.md

for play in "${plays[@]}"; do wait "$play"; done
