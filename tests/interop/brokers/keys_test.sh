#!/usr/bin/env bash
# The keys of a scenario that shape a client, its link and what is expected of it.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
cp "$root/tests/interop/brokers/small_broker.py" .

# Usage: play STATUS <SCENARIO   Leaves the whole timeline of one seed.
play() {
  cat >scenario.toml
  expect "$1" "$dejanet" replay scenario.toml --seed "${2-1}" --all
}

play 0 <<EOF
duration = "30s"
[broker.hub]
[clients.lamp]
count = 1
client_id = "lamp/{number}"
username = "ann"
password = "sesame"
session_expiry = "1m"
will = { topic = "gone", payload = "lamp", delay = "7s" }
publish = { topic = "state", delay = "1s", expiry = "9s" }
[clients.app]
subscribe = { topic = "gone" }
[[step]]
at = "5s"
on = "lamp"
do = "crash"
for = "20s"
EOF
says 'CONNECT.*"lamp/1".*ann'
never_says sesame
says 'PUBLISH qos=0 expiry=9 "state"'
says ' 12\.0[0-9]* +hub -> app +PUBLISH.*"gone"'

# A NAT forgets a connection that is silent for longer than its timeout.
idle() {
  cat <<EOF
duration = "2m"
[broker.hub]
[clients.lamp]
keepalive = "$1"
ping_timeout = "3s"
link.idle_timeout = "30s"
expect.max_attempts = 1
EOF
}
play 0 < <(idle 20s)
play 1 < <(idle 40s)
says ' 4[34]\.[0-9]* +BROKEN expect-max-attempts'

play 0 <<EOF
date = 2038-01-19T03:14:00Z
duration = "1s"
[broker.hub]
bystander = true
[clients.clock]
command = ["/bin/sh", "-c", "date +%FT%R; echo {address} {username}; sleep 100"]
username = "ann"
bystander = true
EOF
says '2038-01-19T03:14'
says '10\.[0-9.]+ ann'

for seed in 1 2 3; do
  play 0 "$seed" <<EOF
duration = "2m"
[broker.hub]
[clients.lamp]
[faults]
start = "1m"
every = "1s"
resets = true
EOF
  never_says ' [0-5]?[0-9]\.[0-9]+ .*FAULT'
  faults+=$output
done
output=$faults
says FAULT

# Usage: delivery MODE EXPECTATION   The publisher is a guest, so it is known only by its bytes.
delivery() {
  cat <<EOF
waive = ["duplicate-or-invented"]
duration = "5s"
[broker.hub]
command = ["/usr/bin/python3", "-S", "small_broker.py", "$1"]
files = ["small_broker.py"]
[clients.app]
version = "3.1.1"
start = "1s"
subscribe = { topic = "t" }
[clients.sensor]
command = ["/bin/sh", "-c", "for n in 1 2; do mosquitto_pub -h {host} -t t -m \$n; done; sleep 99"]
start = "3s"
expect.$2
EOF
}
play 0 < <(delivery plain 'exactly_once_at = "app"')
play 0 < <(delivery doubles 'in_order_at = "app"')
play 1 < <(delivery doubles 'exactly_once_at = "app"')
says '^  app got .* from sensor twice'
play 0 < <(delivery plain 'max_attempts = 2')
play 1 < <(delivery plain 'max_attempts = 1')
says 'expect-max-attempts'
