"""The microcontroller CPUs that cross_compiled() builds for. Each row becomes a toolchain."""

# prefix: of the GNU tools in /usr/bin.
# flags: select the CPU, for both compiler and linker.
# include_roots: every system header lies under one of these.
CPUS = {
    "cortex-m0": struct(
        prefix = "arm-none-eabi-",
        flags = ["-mcpu=cortex-m0", "-mthumb"],
        include_roots = [
            "/usr/include/newlib",
            "/usr/lib/arm-none-eabi/include",
            "/usr/lib/gcc/arm-none-eabi",
        ],
    ),
}
