#!/usr/bin/env bash
# Clusters, proxies and bridges, each beside a guilty twin.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
cp "$root"/tests/interop/brokers/*.py .

# Usage: python NAME SCRIPT ARGUMENT ARGUMENT
python() {
  echo "[broker.$1]"
  echo "command = ['/usr/bin/python3', '-S', '$2', '$3', '$4']"
  echo "files = ['$2']"
}

# Usage: run STATUS SEEDS <BROKERS   A message goes in at "front", and comes out at "back".
run() {
  {
    echo 'duration = "20s"'
    cat
    cat <<EOF
[clients.archive]
broker = "back"
version = "3.1.1"
start = "3s"
subscribe = { topic = "t" }
[clients.sensor]
broker = "front"
version = "3.1.1"
start = "5s"
publish = { topic = "t", every = "1s", count = 10 }
expect.in_order_at = "archive"
EOF
  } >scenario.toml
  expect "$1" "$dejanet" run scenario.toml --seeds "$2" --no-shrink
}

cluster() {
  python back small_broker.py "$1" plain
  python front small_broker.py peer=back plain
}
run 0 1 < <(cluster plain)
run 1 1 < <(cluster invents)
says '^  back\+front sent a message'
run 1 1 < <(cluster plain && echo 'part_of = false')
says '^  back sent a message'
run 0 1 < <(cluster plain && printf '%s\n' '[[step]]' 'at = "8s"' 'on = "front"' 'do = "crash"' 'for = "2s"')
says 'Not judged.*while its nodes were apart'

run 0 1 < <(echo '[broker.front]' && python back proxy.py front faithful)
run 1 1 < <(echo '[broker.front]' && python back proxy.py front doubles)
says duplicate-or-invented

# With try_private, Mosquitto's bridge sets the top bit of the protocol level.
bridge() {
  cat <<EOF
[broker.back]
[broker.front]
command = ["mosquitto", "-c", "bridge.conf"]
promise.slack = "6s"
files."bridge.conf" = """
listener 1883 127.0.0.1
allow_anonymous true
connection uplink
address back:1883
notifications false
try_private $1
topic # out 1
"""
EOF
}
for private in false true; do
  run 0 1 < <(bridge "$private")
  never_says 'none arrived'
done

# This broker's uplink speaks before it has said CONNECT.
cat >rude.py <<EOF
import socket, time
time.sleep(1)
uplink = socket.create_connection(("back", 1883))
uplink.sendall(b"\xc0\x00")
import small_broker
EOF
run 1 1 <<EOF
[broker.back]
[broker.front]
command = ["/usr/bin/python3", "-S", "rude.py"]
files = ["rude.py", "small_broker.py"]
EOF
says 'rule handshake-order'
says '^  front '
