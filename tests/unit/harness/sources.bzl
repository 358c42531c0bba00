"""Lists the source files that have to be compiled for a target."""

_SourcesInfo = provider(fields = ["files"])

def _collect(_target, ctx):
    attr = ctx.rule.attr
    own = [file for file in getattr(ctx.rule.files, "srcs", []) if file.is_source and file.extension in ("c", "cc")]

    # A source may be a rule that joins others into one.
    inputs = getattr(attr, "deps", []) + getattr(attr, "srcs", [])
    below = [dep[_SourcesInfo].files for dep in inputs if _SourcesInfo in dep]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_sources = aspect(implementation = _collect, attr_aspects = ["deps", "srcs"])

def _source_list(ctx):
    files = depset(transitive = [dep[_SourcesInfo].files for dep in ctx.attr.deps])
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(out, "".join([file.short_path + "\n" for file in files.to_list()]))
    return [DefaultInfo(files = depset([out]), runfiles = ctx.runfiles([out]))]

source_list = rule(
    implementation = _source_list,
    attrs = {"deps": attr.label_list(aspects = [_sources])},
)
