#!/usr/bin/env bash
# What the probe learns of a broker, and how a scenario for one is written and moved about.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
cp "$root/tests/interop/brokers/small_broker.py" .

# Usage: search MODE [KEYS]
search() {
  cat >small.toml <<EOF
[swarm]
steps = 4
[broker.small]
command = ["/usr/bin/python3", "-S", "small_broker.py", "$1"]
files = ["small_broker.py"]
${2-}
EOF
  output=$("$dejanet" run small.toml --seed 1 --no-shrink 2>&1) || true
}

search announces
says '^small: MQTT 3.1.1 only; QoS up to 0; no retained messages; wildcards; no shared subscriptions'
says 'publishes on Advisory/#'
search plain 'wildcards = false'
says '; no wildcards;'
never_says 'publishes on'

search picky
says 'small refuses every client.*; give it a username and a password'
search picky $'username = "ann"\npassword = "open"'
says 'check its username and password'
search picky $'username = "ann"\npassword = "sesame"'
says '^small: MQTT 3.1.1 only'

# A message that waits for a timer is late, and only one that never comes is lost.
for seconds in 30 9999; do
  cat >small.toml <<EOF
waive = ["qos-wrong"]
[swarm]
clients = 1
steps = 6
without = ["sessions", "takeover", "wills", "keepalive", "topics", "illegal", "oddities", "sizes"]
[broker.small]
command = ["/usr/bin/python3", "-S", "small_broker.py", "waits=$seconds"]
files = ["small_broker.py"]
EOF
  output=$("$dejanet" run small.toml --seeds 20 --keep-going --no-shrink 2>&1) || true
  if ((seconds == 30)); then never_says 'rule message-lost'; else says 'rule message-lost'; fi
done

# MQTT 5 states its limits in the CONNACK. A search that kept to none of them would be refused.
cat >limits.conf <<EOF
listener 1883 127.0.0.1
allow_anonymous true
max_qos 1
retain_available false
max_packet_size 300
EOF
expect 0 "$dejanet" init broker -- "$dejanet" broker -c limits.conf
expect 0 "$dejanet" run broker.toml --seeds 30
says 'MQTT 3.1.1 and 5; QoS up to 1; no retained messages;.*Maximum Packet Size 300'
expect 2 "$dejanet" init broker -- mosquitto
says 'broker.toml exists already'
rm broker.toml
expect 2 "$dejanet" init broker
says 'say how the broker starts'

# A replay file works from any folder, and with another build of its program.
for mode in doubles plain; do
  printf '#!/bin/sh\nexec /usr/bin/python3 -S small_broker.py %s\n' "$mode" >"$mode"
  chmod +x "$mode"
done
cat >doubles.toml <<EOF
duration = "3s"
[broker.hub]
command = ["./doubles"]
files = ["small_broker.py"]
[clients.lamp]
version = "3.1.1"
subscribe = { topic = "t" }
publish = { topic = "t", delay = "1s" }
EOF
expect 1 "$dejanet" run doubles.toml --seeds 1 --out found
mkdir elsewhere
cd elsewhere
expect 1 "$dejanet" replay ../found/*.replay
says duplicate-or-invented
expect 0 "$dejanet" replay ../found/*.replay --program ../plain
XDG_STATE_HOME=$PWD expect 2 "$dejanet" replay ../found/*.replay --program ../plain
says 'add --trust'
expect 2 "$dejanet" replay ../found/*.replay --program other=../plain
says 'NAME is one of: ./doubles'
