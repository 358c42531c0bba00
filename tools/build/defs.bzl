"""The native cc_* rules with this project's language level, warnings and static linking."""

# A newer compiler's warnings must not stop a user's build.
_WARNINGS = ["-Wall", "-Wextra"] + select({
    str(Label("//tools/build:warnings_are_errors")): ["-Werror"],
    "//conditions:default": [],
})

_COPTS = ["-std=c++20"] + _WARNINGS + [
    # Options structs are filled with designated initializers that skip fields on purpose.
    "-Wno-missing-field-initializers",
    # g++ 12 sees overlapping copies in plain std::string concatenation (GCC bug 105329).
    "-Wno-restrict",
    "-Wno-unknown-warning-option",
]

# The simulator, the monitors, the broker and the client are many small functions, and gain about a
# tenth from more inlining than usual. clang has no use for g++'s parameters.
_HOT_COPTS = select({
    str(Label("//tools/build:optimised_for_linux")): [
        "-O3",
        "--param=inline-unit-growth=300",
        "--param=max-inline-insns-auto=60",
        "--param=early-inlining-insns=30",
        "-Wno-unused-command-line-argument",
    ],
    str(Label("//tools/build:sanitized_for_linux")): [],
    "//conditions:default": [],
})

def _prefixed(srcs, hdrs):
    """The attributes that have a library's headers included as "dejanet/PATH".

    Without the prefix, a user's own core/base/error.h would be found in place of ours.
    """
    ours = native.repository_name() == "@" + Label("//:BUILD.bazel").workspace_name
    if not ours or native.package_name().split("/")[0] in ["examples", "tests"]:
        return {"hdrs": hdrs, "srcs": srcs}

    # Bazel gives the prefix to `hdrs` alone.
    own = [file for file in srcs if file.endswith(".h")] if type(srcs) == "list" else []
    return {
        "hdrs": hdrs + own,
        "include_prefix": "dejanet",
        "srcs": [file for file in srcs if file not in own] if own else srcs,
        "strip_include_prefix": "/",
    }

def _unity(name, srcs):
    native.genrule(
        name = name + "_unity",
        srcs = srcs,
        outs = [name + "_unity.cc"],
        cmd = """for file in $(SRCS); do echo "#line 1 \\"$$file\\""; cat $$file; done >$@""",
    )
    return [name + "_unity"]

def dejanet_library(name, srcs = [], hdrs = [], copts = [], hot = False, unity = False, **kwargs):
    """A `hot` one is optimised harder. With `unity` it is hot, and its sources compile as one."""
    kwargs.update(_prefixed(srcs, hdrs))
    if unity:
        kwargs["srcs"] = _unity(name, kwargs["srcs"])

        # g++ takes what follows a #line for a header, and then minds its anonymous namespaces.
        copts = copts + ["-Wno-subobject-linkage"]
    if hot or unity:
        copts = copts + _HOT_COPTS
    native.cc_library(name = name, copts = _COPTS + copts, linkstatic = True, **kwargs)

def dejanet_freestanding_library(name, copts = [], **kwargs):
    """A library that also builds for MCUs.

    Only the MCU toolchains turn RTTI off: hosted subclasses and UBSan need it to link.
    """
    dejanet_library(name = name, copts = ["-fno-exceptions"] + copts, **kwargs)

def dejanet_c_library(name, copts = [], **kwargs):
    """A library in strict C99."""
    strict = ["-std=c99", "-pedantic"] + _WARNINGS
    native.cc_library(name = name, copts = strict + copts, linkstatic = True, **kwargs)

def dejanet_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = _COPTS + copts, linkstatic = True, **kwargs)

def dejanet_cc_test(name, copts = [], deps = [], size = "small", **kwargs):
    """A GoogleTest binary; main() is supplied."""
    native.cc_test(
        name = name,
        size = size,
        copts = _COPTS + copts,
        linkstatic = True,
        deps = deps + [Label("//third_party:gtest_main")],
        **kwargs
    )
