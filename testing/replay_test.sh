#!/usr/bin/env bash
# Usage: replay_test.sh test|scenario PROGRAM FILE   The body of each of dejanet_replay_tests().
set -euo pipefail
if [[ $1 == test ]]; then
  DEJANET_REPLAY=$3 exec "./$2"
fi
exec "./$2" replay --trust "$3"
