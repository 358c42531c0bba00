"""Declares the platform and the GCC toolchain of one row of cpus.bzl."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load(
    "@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl",
    "feature",
    "flag_group",
    "flag_set",
    "tool_path",
)
load(":cpus.bzl", "CPUS")

_COMPILE_FLAGS = [
    "-Os",
    # Failures name a source line, by its path from the workspace's root.
    "-g",
    "-fdebug-prefix-map=/proc/self/cwd=.",
    "-ffunction-sections",
    "-fdata-sections",
    # Notes about calling conventions that changed in GCC 7.
    "-Wno-psabi",
]
_C_FLAGS = ["-ffreestanding"]

# Not -ffreestanding, under which libstdc++ refuses <chrono> since version 13.
_CXX_FLAGS = ["-std=c++20", "-fno-builtin", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]
_LINK_FLAGS = ["-nostdlib", "-Wl,--gc-sections,--no-warn-rwx-segments", "-lgcc"]

_TOOLS = ["ar", "cpp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip"]

def _flags(actions, flags):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])

def _toolchain_config_impl(ctx):
    cpu = CPUS[ctx.attr.cpu]
    compiles = [ACTION_NAMES.preprocess_assemble, ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.attr.cpu,
        host_system_name = "local",
        target_system_name = cpu.prefix.rstrip("-"),
        target_cpu = ctx.attr.cpu,
        target_libc = "none",
        compiler = "gcc",
        abi_version = "none",
        abi_libc_version = "none",
        cxx_builtin_include_directories = cpu.include_roots,
        tool_paths = [
            tool_path(name = tool, path = cpu.wrappers.get(tool, "/usr/bin/" + cpu.prefix + tool))
            for tool in _TOOLS
        ],
        features = [feature(
            name = "bare_metal",
            enabled = True,
            flag_sets = [
                _flags(compiles + [ACTION_NAMES.assemble], cpu.flags + _COMPILE_FLAGS),
                _flags([ACTION_NAMES.c_compile], _C_FLAGS),
                _flags([ACTION_NAMES.cpp_compile], _CXX_FLAGS),
                _flags([ACTION_NAMES.cpp_link_executable], cpu.flags + _LINK_FLAGS),
            ],
        )],
    )

_toolchain_config = rule(
    implementation = _toolchain_config_impl,
    attrs = {"cpu": attr.string(values = CPUS.keys())},
    provides = [CcToolchainConfigInfo],
)

def mcu_toolchain(name):
    """Declares :NAME (a constraint, for select()), :NAME_platform and :NAME_toolchain."""
    constraints = [":" + name, "@platforms//os:none"]
    native.constraint_value(name = name, constraint_setting = ":mcu")
    native.platform(name = name + "_platform", constraint_values = constraints)
    _toolchain_config(name = name + "_config", cpu = name)

    # The compilers are the system's, so no file of theirs is an input.
    native.filegroup(name = name + "_files", srcs = CPUS[name].wrappers.values())
    native.cc_toolchain(
        name = name + "_gcc",
        toolchain_config = name + "_config",
        all_files = name + "_files",
        compiler_files = name + "_files",
        dwp_files = name + "_files",
        linker_files = name + "_files",
        objcopy_files = name + "_files",
        strip_files = name + "_files",
    )
    native.toolchain(
        name = name + "_toolchain",
        toolchain = name + "_gcc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
        target_compatible_with = constraints,
    )
