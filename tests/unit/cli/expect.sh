# shellcheck shell=bash
# What the tests of whole programs share. Source it from the runfiles' root.
set -euo pipefail

root=$PWD
readonly root
output=

# Usage: expect STATUS COMMAND...   Leaves all that the command printed in `output`.
expect() {
  local status=0
  output=$("${@:2}" 2>&1) || status=$?
  [[ $status == "$1" ]] || fail "exit status $status, not $1, from: ${*:2}"
}

# Usage: says PATTERN   The latest command's output has a line that matches.
says() { grep -Eq -- "$1" <<<"$output" || fail "no line matches: $1"; }

never_says() { ! grep -Eq -- "$1" <<<"$output" || fail "a line matches: $1"; }

# Usage: field NAME   The first value of that name in the latest JSON output.
field() { sed -En "s/^ *\"$1\": \"?([^\",]*)\"?,?$/\1/p" <<<"$output" | head -n 1; }

same() { [[ -n $1 && $1 == "$2" ]] || fail "'$1' is not '$2'"; }

fail() {
  printf '%s\n\nFAILED at line %s: %s\n' "$output" "${BASH_LINENO[-2]}" "$1" >&2
  exit 1
}

cd "$TEST_TMPDIR"
export root
# Where dejanet keeps the commands that it trusts.
export XDG_STATE_HOME=$TEST_TMPDIR/state
