#!/usr/bin/env bash
# Runs, replays and debugs the example fleet of boards through the command line.
set -euo pipefail

dejanet=$1
scenario=examples/mcu_fleet.toml
out=$TEST_TMPDIR

fail() {
  echo "FAILED: $1" >&2
  tail -n 40 "$out"/*.txt >&2
  exit 1
}
has() { grep -Eq -- "$2" "$out/$1.txt" || fail "$1 lacks: $2"; }

"$dejanet" run $scenario --seeds 20 >"$out/sweep.txt" || fail "the example breaks a rule"
for fault in power-loss torn-flash watchdog-reset uart-overrun interrupt-latency modem-outage \
  drift tick-wrap; do
  has sweep "[0-9] $fault"
done
has sweep '[0-9] flash .*[0-9] stack .*[0-9] heap .*cortex-m0'

# Firmware that does nothing for ever breaks no rule, and does not pass.
printf '%s\n' '[broker.hub]' '[clients.own]' '[clients.idle]' 'board = "mps2-an385"' \
  "firmware = '$PWD/tests/unit/mcu_node/puppet.elf'" >"$out/idle.toml"
"$dejanet" run "$out/idle.toml" --seeds 2 >"$out/idle.txt" && fail "idle firmware passed"
has idle '^Not tested: idle was never judged'

# A replay file finds every file of an image, and holds the board's own.
mkdir "$out/chip"
echo '<device><peripherals><peripheral><name>PLL</name><baseAddress>0</baseAddress><registers><register>
  <name>READY</name><addressOffset>0x40000000</addressOffset></register></registers></peripheral>
  </peripherals></device>' >"$out/chip/chip.svd"
printf '%s\n' 'cpu = "cortex-m0"' 'clock_hz = 8_000_000' 'svd = "chip.svd"' \
  'memory = [{kind = "rom", base = 0, size = "4KB"}]' >"$out/chip/board.toml"
printf '\x00\x00\x00\x00\x01\x01\x00\x00' >"$out/boot.bin"
# Waits for the word at 0x40000000 not to be zero.
printf '\x01\x20\x80\x07\x01\x68\x00\x29\xfc\xd0\xfe\xe7' >"$out/app.bin"
printf '%s\n' 'duration = "1s"' '[broker.hub]' '[clients.stuck]' 'board = "chip/board.toml"' \
  'firmware = "app.bin@0x100"' 'beside = "boot.bin"' 'settle = "1s"' >"$out/stuck.toml"
(cd "$out" && "$OLDPWD/$dejanet" run "$out/stuck.toml" --seeds 1 >stuck.txt) && fail "stuck firmware passed"
rm -r "$out/chip"
"$dejanet" replay "$out"/dejanet-out/stuck-*.replay >"$out/stuck.txt" && fail "its replay passed"
has stuck 'polls 0x40000000 .PLL.READY.'
rm -r "$out/dejanet-out"

# A failure's replay file finds the image again.
sed 's/every = "5s"/every = "4s"/' $scenario >"$out/hasty.toml"
"$dejanet" run "$out/hasty.toml" --out "$out/found" >"$out/hasty.txt" && fail "nothing broke"
"$dejanet" replay "$out"/found/*.replay >"$out/replay.txt" 2>"$out/warnings.txt" &&
  fail "the replay broke nothing"
has replay 'broke rule expect-prints'
[[ ! -s $out/warnings.txt ]] || fail "the replay warned"

"$dejanet" replay $scenario --seed 3 --gdb 0 2>"$out/which.txt" && fail "it picked a board itself"
has which 'pick one of the 3 boards'

"$dejanet" replay $scenario --seed 3 --json | grep trace_hash >"$out/plain.txt"
for run in 0 1; do
  DEJANET_COMPILE_AT=$run "$dejanet" replay $scenario --seed 3 --json | grep trace_hash |
    cmp - "$out/plain.txt" || fail "DEJANET_COMPILE_AT=$run changed the run"
done
for board in m3:cortex-m3 rv32:rv32imac; do
  rm -f "$out/pipe" && mkfifo "$out/pipe"
  "$dejanet" replay $scenario --seed 3 --json --gdb 0 --node "${board%:*}" \
    >"$out/debugged.txt" 2>"$out/pipe" &
  exec 3<"$out/pipe"
  target=$(grep -om1 'target remote 127.0.0.1:[0-9]*' <&3)
  gdb-multiarch -nx -batch "hw_models/firmware/sensor/${board#*:}.elf" -ex "$target" \
    -ex 'break dejanet::mqtt::Client::Publish' -ex continue -ex backtrace -ex stepi -ex next \
    -ex "set var *(int*)\$sp = 0" -ex continue -ex delete -ex continue >"$out/gdb.txt" 2>&1
  wait $! || fail "the run under gdb failed"
  has gdb '^Breakpoint 1, dejanet::mqtt::Client::Publish'
  has gdb '^#[1-9].*TakeReading.*sensor\.cc:[0-9]+'
  has gdb 'Cannot access memory'
  has gdb 'exited normally'
  grep trace_hash "$out/debugged.txt" | cmp - "$out/plain.txt" || fail "gdb changed the run"
done
