"""The microcontroller CPUs that cross_compiled() builds for. Each row becomes a toolchain."""

_NEWLIB = "/usr/include/newlib"

def _cortex_m(cpu, fpu = None):
    return struct(
        prefix = "arm-none-eabi-",
        flags = ["-mcpu=" + cpu, "-mthumb"] + (["-mfpu=" + fpu, "-mfloat-abi=hard"] if fpu else []),
        include_roots = [_NEWLIB, "/usr/lib/arm-none-eabi/include", "/usr/lib/gcc/arm-none-eabi"],
    )

# prefix: of the GNU tools in /usr/bin.
# flags: select the CPU, for both compiler and linker.
# include_roots: every system header lies under one of these.
CPUS = {
    "cortex-m0": _cortex_m("cortex-m0"),
    "cortex-m3": _cortex_m("cortex-m3"),
    "cortex-m4": _cortex_m("cortex-m4", "fpv4-sp-d16"),
    "cortex-m7": _cortex_m("cortex-m7", "fpv5-d16"),
    "cortex-m33": _cortex_m("cortex-m33", "fpv5-sp-d16"),
    "rv32imac": struct(
        prefix = "riscv64-unknown-elf-",
        flags = [
            "-march=rv32imac",
            "-mabi=ilp32",
            # In this edition Zicsr is implied. Naming it would select the wrong libgcc.
            "-misa-spec=2.2",
            # Debian's RISC-V compiler comes without C and C++ headers, and Arm's fit.
            "-isystem%s/c++/12.2.1" % _NEWLIB,
            "-isystem%s/c++/12.2.1/arm-none-eabi/thumb/v6-m/nofp" % _NEWLIB,
            "-idirafter" + _NEWLIB,
        ],
        include_roots = [_NEWLIB, "/usr/lib/gcc/riscv64-unknown-elf"],
    ),
}
