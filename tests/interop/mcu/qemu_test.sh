#!/usr/bin/env bash
# Usage: qemu_test.sh NAME_CPU_LEVEL.elf...
# Each image prints the same, and exits the same, on dejanet and on QEMU.
set -euo pipefail

failed=0
for image in "$@"; do
  IFS=_ read -r _ cpu _ <<<"${image##*/}"
  case $cpu in
    cortex-m4) board=mps2-an386 ;;
    cortex-m7) board=mps2-an500 ;;
    cortex-m33) board=mps2-an505 ;;
    # QEMU's AN385 always has a Cortex-M3, which runs Cortex-M0 code too.
    *) board=mps2-an385 ;;
  esac
  qemu=(qemu-system-arm -M "$board")
  if [[ $cpu == rv32imac ]]; then
    board=riscv32-virt
    qemu=(qemu-system-riscv32 -M virt -bios none)
  fi
  ours=$(./dejanet mcu "$image" --board "$board" --cpu "$cpu" --handle-faults --for 10s; echo "exit $?")
  theirs=$(timeout 10 "${qemu[@]}" -nic none -icount shift=0,sleep=off -display none -monitor none \
    -chardev stdio,id=console,mux=on -serial chardev:console \
    -semihosting-config enable=on,chardev=console -kernel "$image" </dev/null 2>/dev/null; echo "exit $?")
  if [[ $ours != "$theirs" || $(wc -l <<<"$ours") -lt 4 ]]; then
    echo "$image differs (< dejanet, > QEMU), or prints next to nothing:"
    diff <(echo "$ours") <(echo "$theirs") || true
    failed=1
  fi
done
exit $failed
