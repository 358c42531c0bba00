"""A source file that includes every header of some libraries, so that none escapes a compile."""

def _all_headers_impl(ctx):
    headers = depset(transitive = [d[CcInfo].compilation_context.headers for d in ctx.attr.deps])
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    ctx.actions.write(source, "".join([
        '#include "dejanet/%s"\n' % header.short_path
        for header in headers.to_list()
        if header.extension == "h" and header.is_source
    ]))
    return [DefaultInfo(files = depset([source]))]

all_headers = rule(
    implementation = _all_headers_impl,
    attrs = {"deps": attr.label_list(providers = [CcInfo])},
)
