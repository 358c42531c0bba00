#!/usr/bin/env bash
# The packet capture, as tshark dissects it.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

dissect() {
  output=$(HOME=$PWD tshark -n -r run.pcap -o tcp.check_checksum:TRUE -o ip.check_checksum:TRUE \
    "$@" 2>/dev/null)
}

cat >scenario.toml <<'TOML'
duration = "10s"

[broker.hub]

[clients.sensor]
publish = { topic = "t/big", every = "2s", count = 3, qos = 2, size = "100KB" }

[clients.logger]
version = "3.1.1"
subscribe = { topic = "t/#", qos = 1 }

[faults]
splits = true
TOML
for seed in 1 2 3; do
  expect 0 "$root/dejanet" replay scenario.toml --seed $seed --pcap run.pcap
  dissect -Y 'mqtt.msgtype == 3' -T fields -e mqtt.topic -e mqtt.qos
  same "$(sort <<<"$output" | uniq -c | xargs)" '3 t/big 1 3 t/big 2'
  dissect -Y 'mqtt.msgtype == 1' -T fields -e mqtt.clientid -e frame.time_epoch
  says '^sensor\s1893456000\.00[0-9]+$'
  dissect -Y '_ws.malformed || tcp.checksum.status != 1 || ip.checksum.status != 1 ||
    tcp.analysis.retransmission || tcp.analysis.lost_segment || tcp.analysis.ack_lost_segment'
  never_says .
done
