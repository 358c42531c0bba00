"""Packs the program and libraries as a tree that works wherever it is unpacked."""

def _closure(targets):
    """The archives, link flags and headers of `targets` and all that they depend on."""
    info = cc_common.merge_cc_infos(cc_infos = [target[CcInfo] for target in targets])
    archives, flags, flag_files = [], [], []
    for linked in info.linking_context.linker_inputs.to_list():
        archives += [library.static_library or library.pic_static_library for library in linked.libraries]
        flags += linked.user_link_flags
        flag_files += linked.additional_inputs
    headers = [file for file in info.compilation_context.headers.to_list() if file.is_source]
    return struct(archives = archives, flags = flags, flag_files = flag_files, headers = headers)

def _install_archive(ctx):
    library = _closure(ctx.attr.library)
    testing = _closure(ctx.attr.testing)
    testing_archives = [archive for archive in testing.archives if archive not in library.archives]
    headers = depset(library.headers + testing.headers).to_list()
    root = ctx.label.workspace_root
    out = ctx.actions.declare_file("dejanet.tar.gz")
    ctx.actions.run(
        executable = ctx.executable._pack,
        inputs = [ctx.executable.program, ctx.file.version, ctx.file._packages] + headers + ctx.files._templates +
                 library.archives + library.flag_files + testing_archives + testing.flag_files,
        outputs = [out],
        env = {
            "HEADERS": " ".join([file.path[len(root) + 1 if root else 0:] for file in headers]),
            "LIBRARY_ARCHIVES": " ".join([file.path for file in library.archives]),
            "LIBRARY_FLAGS": " ".join(library.flags),
            "OUT": out.path,
            "PACKAGES": ctx.file._packages.path,
            "PATH": "/usr/bin:/bin",
            "PROGRAM": ctx.executable.program.path,
            "ROOT": root or ".",
            "TESTING_ARCHIVES": " ".join([file.path for file in testing_archives]),
            "TESTING_FLAGS": " ".join(testing.flags),
            "VERSION_FILE": ctx.file.version.path,
        },
    )
    return [DefaultInfo(files = depset([out]), runfiles = ctx.runfiles([out]))]

install_archive = rule(
    implementation = _install_archive,
    attrs = {
        "library": attr.label_list(providers = [CcInfo], doc = "Become libdejanet.a."),
        "program": attr.label(executable = True, cfg = "target"),
        "testing": attr.label_list(providers = [CcInfo], doc = "Become libdejanet_testing.a."),
        "version": attr.label(allow_single_file = True, doc = "A file that holds the version."),
        "_pack": attr.label(default = "//tools/install:pack.sh", allow_single_file = True, executable = True, cfg = "exec"),
        "_packages": attr.label(default = "//:tools/packages.txt", allow_single_file = True),
        "_templates": attr.label(default = "//tools/install:templates"),
    },
)
