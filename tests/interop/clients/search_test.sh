#!/usr/bin/env bash
# The shipped adapters against Debian's libraries. New draws may call for other ranges of seeds.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

dejanet=$root/dejanet
examples=$root/examples/clients

# Usage: search SCENARIO SEEDS
search() { expect 1 "$dejanet" run "$1" --seeds "$2" --keep-going --no-shrink --json; }

search "$examples/libmosquitto.toml" 400
says '"finding": "duplicate-or-invented/delivered-twice"'
# Only its reports show this, and C holds its output back unless it is told otherwise.
expect 1 "$dejanet" run "$examples/libmosquitto.toml" --seed 1250 --json
expect 1 "$dejanet" confirm "$(field replay_file)"
says 'confirmed: the real client broke duplicate-or-invented too'
search "$examples/paho-c.toml" 40
says '"rule": "ping-late"'
search "$examples/mqttjs.toml" 30
says '"rule": "window-overrun"'
search "$examples/paho-python.toml" 40
says '"rule": "window-overrun"'

expect 0 "$dejanet" init client
says 'Wrote client.toml and adapter.py'
expect 2 "$dejanet" init client
says 'client.toml exists already'
cp client.toml starter.toml
# Usage: with_keys KEYS...  Adds them to the starter's client.
with_keys() { printf '%s\n' "$(<starter.toml)" "$@" >client.toml; }

# A finding of the search is one of the real program too.
sed -i 's/^\[swarm\]/&\nwithout = ["waits", "clock-faults", "aimed-faults"]/' starter.toml
with_keys
expect 1 "$dejanet" run client.toml --jobs 1 --json
rule=$(field rule)
expect 1 "$dejanet" confirm "$(field replay_file)"
says "confirmed: the real client broke $rule too"
says 'device +# is told: connect'

with_keys 'takes_commands = false'
expect 3 "$dejanet" run client.toml --seeds 1
says 'device was never judged'
with_keys 'max_qos = 3'
expect 2 "$dejanet" run client.toml
says 'max_qos'

# Its packets are judged inside any wrapping, and it must refuse a bad certificate.
for transport in ws wss tls; do
  with_keys "transport = \"$transport\""
  search client.toml 30
  says '"rule": "(window-overrun|feature-unavailable)"'
  never_says 'has no tap|certificate|malformed'
done
sed -i 's/tls_set("ca.crt")/tls_set(cert_reqs=__import__("ssl").CERT_NONE)/' adapter.py
search client.toml 30
says 'certificate'
