#!/usr/bin/env bash
# `dejanet mcu`, as users type it.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

dejanet=$root/dejanet
m3=$root/tests/interop/mcu/compute_cortex-m3_O2.elf

expect 42 "$dejanet" mcu "$m3" --board mps2-an385 --stats
says '^fibonacci '
says '^peak stack +[0-9,]+ of 4,096 bytes'
expect 1 "$dejanet" mcu "$m3" --board mps2-an385 --cpu cortex-m0
says '^unsupported-instruction after'
says '^  in .* at .*\.cc:[0-9]+$'
expect 3 "$dejanet" mcu "$m3" --board mps2-an385 --for 10us
says 'the time is up'
expect 2 bash -c '"$@" >/dev/full' - "$dejanet" mcu "$m3" --board mps2-an385
says '^cannot write standard output: No space'

printf '%s\r\n' 'cpu = "cortex-m3"' 'clock_hz = 8_000_000' \
  'memory = [{kind = "rom", base = 0, size = "64KB"}, {kind = "ram", base = 0x20000000, size = "64KB"}]' >my.toml
expect 1 "$dejanet" mcu "$m3" --board my.toml
says 'read from 0x40004008, where nothing answers'
echo 'peripherals = [{kind = "cmsdk-uart", base = 0x40004000}]' >>my.toml
expect 42 "$dejanet" mcu "$m3" --board my.toml

refuses() {
  expect 2 "$dejanet" mcu "${@:2}"
  says "$1"
}
head -c 3000 "$m3" >short.elf
: >empty.elf
refuses 'damaged' short.elf --board mps2-an385
refuses 'not an ELF file' my.toml --board mps2-an385
refuses 'not an ELF file' empty.elf --board mps2-an385
refuses 'No such file' none.elf --board mps2-an385
refuses 'not for 32-bit Arm or RISC-V' "$dejanet" --board mps2-an385
refuses 'built for Arm, but the CPU of riscv32-virt' "$m3" --board riscv32-virt
refuses 'did you mean "mps2-an385"' "$m3" --board mps2
refuses 'cannot have a rv32imac' "$m3" --board mps2-an385 --cpu rv32imac

expect 0 "$dejanet" list
says '^  riscv32-virt '
says '^  stack-overflow '
