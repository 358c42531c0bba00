"""The microcontroller CPUs that cross_compiled() builds for. Each row becomes a toolchain."""

_NEWLIB = "/usr/include/newlib"

def _cortex_m(cpu, fpu = None):
    return struct(
        prefix = "arm-none-eabi-",
        wrappers = {},
        flags = ["-mcpu=" + cpu, "-mthumb"] + (["-mfpu=" + fpu, "-mfloat-abi=hard"] if fpu else []),
        include_roots = [_NEWLIB, "/usr/lib/arm-none-eabi/include", "/usr/lib/gcc/arm-none-eabi"],
    )

# prefix: of the GNU tools in /usr/bin.
# wrappers: the scripts in this folder that stand in for some of those.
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
        wrappers = {"gcc": "riscv-gcc"},
        flags = [
            "-march=rv32imac",
            "-mabi=ilp32",
            # In this edition Zicsr is implied. Naming it would select the wrong libgcc.
            "-misa-spec=2.2",
        ],
        include_roots = [_NEWLIB, "/usr/lib/gcc/riscv64-unknown-elf"],
    ),
}
