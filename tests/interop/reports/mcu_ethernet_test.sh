#!/usr/bin/env bash
# lwIP over Ethernet and over SLIP: a short sweep, its bugs, and its frames as tshark dissects them.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

dejanet=$root/dejanet
dissect() {
  output=$(HOME=$PWD tshark -n -r run.pcap -o tcp.check_checksum:TRUE -o ip.check_checksum:TRUE \
    -o udp.check_checksum:TRUE "$@" 2>/dev/null)
}
# Usage: variant SED_SCRIPT   Writes the example, so changed, to variant.toml.
variant() {
  sed -E -e "s|\"//examples/lwip:(.*)\"|'$root/examples/lwip/\\1.elf'|" -e "$1" \
    "$root/examples/ethernet_fleet.toml" >variant.toml
}

variant ''
expect 0 "$dejanet" run variant.toml --seeds 30
for fault in frame-loss frame-repeat frame-reordering frame-delay link-drop lease-expiry \
  power-loss uart-overrun; do
  says "[0-9] $fault"
done
says '^Not judged: serial, wired: its deadlines, while frames were held up'

expect 0 "$dejanet" replay variant.toml --seed 2 --pcap run.pcap --json
hash=$(field trace_hash)
expect 0 "$dejanet" replay variant.toml --seed 2 --json
same "$(field trace_hash)" "$hash"
dissect -Y '_ws.malformed || tcp.checksum.status == 0 || udp.checksum.status == 0 ||
  ip.checksum.status == 0'
never_says .
dissect -Y tcp.analysis.retransmission
says .

# With no faults, nothing is in doubt, and the capture is one that can be judged.
calm='/^\[faults\]/,/^crash/d; s/^duration = .*/duration = "30s"/'
variant "$calm"
expect 0 "$dejanet" replay variant.toml --seed 1 --pcap run.pcap
never_says 'Not judged'
dissect -T fields -e _ws.col.Protocol
for protocol in ARP DHCP DNS TCP MQTT; do says "^$protocol$"; done
dissect -Y 'mqtt.msgtype == 1' -T fields -e ip.src -e mqtt.clientid
same "$(sort <<<"$output" | xargs)" \
  '10.0.0.2 meter2 10.0.0.4 logger 10.0.0.5 controller 192.168.0.3 meter3'
dissect -Y 'tcp.analysis.retransmission || tcp.analysis.lost_segment'
never_says .
expect 0 "$dejanet" judge run.pcap

# A board takes the common expectations, and a step can drop its link.
variant "$calm; s/^adapter = .*/&\\nexpect = { connected_by = '5s', min_received = 3, max_attempts = 1, in_order_at = 'logger' }/"
expect 0 "$dejanet" run variant.toml --seeds 1
printf '%s\n' '[[step]]' 'at = "0s"' 'do = "link-drop"' 'on = "wired"' 'for = "6s"' >>variant.toml
expect 1 "$dejanet" run variant.toml --seeds 1
says 'wired had not connected by 5s'

# lwIP 2.2 reads split packets in another way, which passes these seeds.
minor=$(awk '$2 == "LWIP_VERSION_MINOR" { print $3 + 0 }' "$root/../lwip/src/include/lwip/init.h")
variant '/^splits/d'
expect $((minor < 2)) "$dejanet" run variant.toml --seeds 30 --keep-going --no-shrink
((minor >= 2)) || says 'broke rule (duplicate-or-invented|acknowledgement-reordered)'

# Mistakes.
variant '/^adapter = "ethernet"/d'
expect 3 "$dejanet" run variant.toml --seeds 1
says 'wired: its Ethernet, which has no cable without adapter = "ethernet"'
variant '/^adapter/d'
expect 2 "$dejanet" run variant.toml
says 'packets: it cannot take effect: no board has adapter'
variant 's/^adapter = "slip"/&\npromise.persistence = true/'
expect 2 "$dejanet" run variant.toml
says 'promise: it needs the modem'
variant 's/^adapter = "slip"/listens = [80]/'
expect 2 "$dejanet" run variant.toml
says 'listens.*: it needs adapter'
