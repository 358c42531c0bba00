#!/usr/bin/env bash
# Usage, from the root of the checkout: guest_bench dejanet|real-time
# Prints the virtual seconds that `dejanet run` simulates in a CPU second, its guests' included.
set -euo pipefail
export LC_ALL=C

if [[ $1 == real-time ]]; then
  echo rate=1
  exit
fi
readonly seeds=500 seconds_each=30
TIMEFORMAT='%U %S'
used=$({ time bazel-bin/dejanet run tests/bench/guest.toml --seeds $seeds --jobs 1 >/dev/null; } 2>&1)
awk -v virtual=$((seeds * seconds_each)) '{ printf "rate=%d\n", virtual / ($1 + $2) }' <<<"$used"
