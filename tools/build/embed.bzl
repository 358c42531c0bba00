"""Puts a text file into a program."""

def embedded_text(name, src):
    """A source file that defines `const char dejanet::embedded::NAME[]` as the text of `src`."""
    native.genrule(
        name = name,
        srcs = [src],
        outs = [name + ".cc"],
        cmd = """{
            printf 'namespace dejanet::embedded {\\nextern const char %s[] = R"embedded('
            cat $<
            printf ')embedded";\\n}\\n'
        } >$@""" % name,
    )
