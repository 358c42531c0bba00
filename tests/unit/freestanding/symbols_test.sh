#!/usr/bin/env bash
# Usage: symbols_test.sh OFFENDER_ARCHIVE ARCHIVE...
# The freestanding libraries, built for Cortex-M0, need no heap, exceptions or operating system.
set -euo pipefail
export LC_ALL=C

offender=$1
shift

# All that the libraries may ask of a firmware image.
allowed=(
  'mem(chr|cmp|cpy|move|set)'
  'strlen'
  # libgcc: arithmetic and switch tables.
  '__aeabi_(u?idiv|u?idivmod|u?ldivmod|lmul|llsl|llsr|lasr|u?lcmp)'
  '__(bswap|clz|ctz|ffs|popcount)[sd]i2'
  '__gnu_thumb1_case_.*'
  # Cortex-M0 has no atomic instructions.
  '__atomic_.*'
  # Virtual functions name these two, and never call them.
  '__cxa_pure_virtual'
  'operator delete\(void\*(, unsigned int)?\)'
  'dejanet::CheckFailed\(.*\)'
)

symbols() {
  arm-none-eabi-nm --demangle --just-symbols --quiet "$@" | sort -u
}

forbidden_symbols() {
  comm -23 <(symbols --undefined-only "$@") <(symbols --defined-only --extern-only "$@") |
    { grep -Evxf <(printf '%s\n' "${allowed[@]}") || true; }
}

fail() {
  printf '%s\n' "$@"
  exit 1
}

caught=$(forbidden_symbols "$offender")
for symbol in malloc 'operator new' time std::__throw_out_of_range; do
  [[ $caught == *"$symbol"* ]] || fail "The check misses $symbol in $offender."
done

architectures=$(arm-none-eabi-readelf -A "$@" | sed -n 's/^ *Tag_CPU_arch: //p' | sort -u)
[[ $architectures == v6S-M ]] || fail "Not built for Cortex-M0 but for:" "$architectures"
[[ $(symbols --defined-only "$@") == *dejanet::* ]] || fail "The archives hold no code."

forbidden=$(forbidden_symbols "$@")
if [[ -n $forbidden ]]; then
  fail "Freestanding code refers to what firmware may not have:" \
    "$(arm-none-eabi-nm --demangle --print-file-name --undefined-only "$@" |
      grep -Fwf <(echo "$forbidden"))"
fi
