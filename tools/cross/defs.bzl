"""Builds C++ targets for a microcontroller, within an ordinary host build.

    cross_compiled(name = "client_m0", target = "//core/client", cpu = "cortex-m0")

A binary yields NAME.elf. A library yields its archive and those of all that it depends on.
"""

load(":cpus.bzl", "CPUS")

_LTO_COPTS = [
    "-flto",
    # Because ar cannot index the symbols of slim objects.
    "-ffat-lto-objects",
    # Even under -Os these trade size for speed, on a CPU with few registers.
    "-fno-move-loop-invariants",
    "-fno-tree-loop-optimize",
    "-fno-tree-dominator-opts",
]
_LTO_LINKOPTS = ["-flto", "-flto-partition=one", "-Os", "-g"]

def _to_mcu_impl(_settings, attr):
    return {
        "//command_line_option:platforms": str(Label("//tools/cross:%s_platform" % attr.cpu)),
        # The host's flags, a sanitizer's for one, must not reach firmware.
        "//command_line_option:copt": _LTO_COPTS if attr.lto else [],
        "//command_line_option:linkopt": _LTO_LINKOPTS if attr.lto else ["-Os"],
        # Bazel names the output folder after the options that change here. With a suffix, and no
        # empty list of link flags, those are the same for every config, which then share firmware.
        "//command_line_option:platform_suffix": "mcu",
    }

_to_mcu = transition(
    implementation = _to_mcu_impl,
    inputs = [],
    outputs = [
        "//command_line_option:platforms",
        "//command_line_option:copt",
        "//command_line_option:linkopt",
        "//command_line_option:platform_suffix",
    ],
)

def _archives(library):
    return [
        linked.static_library
        for linker_input in library[CcInfo].linking_context.linker_inputs.to_list()
        for linked in linker_input.libraries
    ]

def _cross_compiled_impl(ctx):
    target = ctx.attr.target[0]
    executable = target[DefaultInfo].files_to_run.executable
    files = [executable] if executable else _archives(target)

    # Links under this target's name keep apart the builds of one target for several CPUs.
    outputs = []
    for file in files:
        output = ctx.actions.declare_file(ctx.label.name + (".elf" if executable else "/" + file.short_path))
        ctx.actions.symlink(output = output, target_file = file)
        outputs.append(output)
    return [DefaultInfo(files = depset(outputs), runfiles = ctx.runfiles(outputs))]

cross_compiled = rule(
    implementation = _cross_compiled_impl,
    attrs = {
        "target": attr.label(cfg = _to_mcu, mandatory = True, providers = [CcInfo]),
        "cpu": attr.string(mandatory = True, values = CPUS.keys()),
        "lto": attr.bool(doc = "Optimises the whole program at link time."),
        "_allowlist_function_transition": attr.label(
            default = "@bazel_tools//tools/allowlists/function_transition_allowlist",
        ),
    },
)
