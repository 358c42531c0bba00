#!/usr/bin/env bash
# Runs SPIN's verifier for twophase.pml, and prints its states per CPU second.
set -euo pipefail
TIMEFORMAT='cpu %U %S'
{ time "$(dirname "$0")/pan" -m100 -w22; } 2>&1 |
  awk '/states, stored/ { states = $1 } $1 == "cpu" { printf "rate=%d\n", states / ($2 + $3) }'
