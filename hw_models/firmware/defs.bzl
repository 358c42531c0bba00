"""Builds firmware for the emulated boards, within an ordinary host build.

    load("@dejanet//hw_models/firmware:defs.bzl", "firmware_image")

    firmware_image(name = "blink", srcs = ["blink.c"], cpu = "cortex-m0")  # gives blink.elf
"""

load("//tools/cross:defs.bzl", "cross_compiled")

# The board that each CPU's default linker script is for.
BOARDS = {
    "cortex-m0": "mps2-an385",
    "cortex-m3": "mps2-an385",
    "cortex-m4": "mps2-an386",
    "cortex-m7": "mps2-an500",
    "cortex-m33": "mps2-an505",
    "rv32imac": "riscv32-virt",
}

# Boards that share another's script.
_SCRIPTS = {"mps2-an386": "mps2-an385", "mps2-an500": "mps2-an385"}

def firmware_image(
        name,
        cpu,
        srcs = [],
        deps = [],
        copts = [],
        linkopts = [],
        flash_size = 256 * 1024,
        ram_size = 64 * 1024,
        stack_size = 4096,
        linker_script = None,
        runtime = True,
        lto = False,
        **kwargs):
    """Declares :NAME, which yields NAME.elf.

    Args:
      name: of the target.
      cpu: a key of BOARDS.
      srcs: as for cc_binary.
      deps: as for cc_binary.
      copts: as for cc_binary. The default optimisation is -Os.
      linkopts: as for cc_binary.
      flash_size: the link fails if code and constants need more bytes.
      ram_size: holds the stack and data; the rest is the heap.
      stack_size: of the main stack.
      linker_script: replaces the board's own, and with it the three sizes.
      runtime: False leaves out dejanet's start-up code and C functions.
      lto: optimises the whole program at link time, for less flash and a harder time in gdb.
      **kwargs: visibility, testonly and the like.
    """
    if cpu not in BOARDS:
        fail("cpu is %r, and must be one of: %s" % (cpu, ", ".join(BOARDS)))
    scripts = [linker_script] if linker_script else [
        str(Label("//hw_models/firmware:runtime/%s.ld" % script))
        for script in [_SCRIPTS.get(BOARDS[cpu], BOARDS[cpu]), "sections"]
    ]
    sizes = {"flash": flash_size, "ram": ram_size, "stack": stack_size}
    native.cc_binary(
        name = name + "_binary",
        srcs = srcs,
        copts = copts,
        deps = deps + scripts + ([Label("//hw_models/firmware:runtime")] if runtime else []),
        linkopts = ["-Wl,--defsym=__%s_size=%d" % size for size in sizes.items()] +
                   ["-Wl,-T,$(location %s)" % script for script in scripts] + linkopts,
        tags = ["manual"],
        testonly = kwargs.get("testonly"),
    )
    cross_compiled(name = name, cpu = cpu, lto = lto, target = name + "_binary", **kwargs)
