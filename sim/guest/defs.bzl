"""Programs that run as guests."""

def guest_program(name, **kwargs):
    """A cc_binary that a scenario can name by its label, and that no sanitizer's flags reach.

    Args:
      name: of the program.
      **kwargs: for cc_binary.
    """
    visibility = kwargs.pop("visibility", None)
    testonly = kwargs.get("testonly", False)
    native.cc_binary(name = name + "_tool", tags = ["manual"], **kwargs)
    native.genrule(
        name = name + "_copy",
        outs = [name],
        cmd = "cp $(location %s_tool) $@" % name,
        executable = True,
        testonly = testonly,
        tools = [name + "_tool"],
        visibility = visibility,
    )
