#!/usr/bin/env bash
# A test of a protocol that is not MQTT must stay quick to build.
set -euo pipefail

sources=$(<"$1")
count=$(wc -l <<<"$sources")
echo "$count source files:"$'\n'"$sources"
grep -q '^sim/sim.cc$' <<<"$sources"
if grep -E 'mqtt|^(core/(broker|client|layers)|hw_models|scenarios)/' <<<"$sources"; then
  echo "Those are MQTT, TLS or CPU code." >&2
  exit 1
fi
((count <= 50))
