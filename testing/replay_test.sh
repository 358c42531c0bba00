#!/usr/bin/env bash
# Usage: replay_test.sh test|scenario PROGRAM FILE   The body of each of dejanet_replay_tests().
#        replay_test.sh none PATTERN                 In their place, if no file matches.
set -euo pipefail
if [[ $1 == none ]]; then
  echo "No verdict: the package has no file $2. Is the folder's name right?" >&2
  exit 3
fi
if [[ $1 == test ]]; then
  DEJANET_REPLAY=$3 exec "./$2"
fi
exec "./$2" replay --trust "$3"
