"""Tests made from saved failures, and fuzz targets."""

load("//tools/build:defs.bzl", "dejanet_library")

def dejanet_replay_tests(name, folder = "", binary = None, data = [], **kwargs):
    """One test for each .replay file in a folder. It passes if the run now breaks no rule.

    With no such file there is one test, NAME, which fails.

    The files are trusted as the rest of the workspace is: their commands run unasked.

    Args:
      name: the suite of all of them. Each is named NAME_FILE.
      folder: relative to the package; by default the package itself.
      binary: the test target whose DEJANET_TESTs saved the files. Leave it out for files that
        `dejanet` saved.
      data: anything else that the runs need, such as firmware.
      **kwargs: for each test, such as tags.
    """
    program = binary or str(Label("//:dejanet"))
    kwargs.setdefault("size", "small")
    pattern = (folder + "/" if folder else "") + "*.replay"
    files = native.glob([pattern], allow_empty = True)
    if not files:
        native.sh_test(
            name = name,
            srcs = [str(Label("//testing:replay_test.sh"))],
            args = ["none", "'%s'" % pattern],
            **kwargs
        )
        return
    tests = []
    for file in files:
        test = name + "_" + file.rpartition("/")[2][:-len(".replay")]
        tests.append(test)
        native.sh_test(
            name = test,
            srcs = [str(Label("//testing:replay_test.sh"))],
            args = ["test" if binary else "scenario", "$(rootpath %s)" % program, "$(rootpath %s)" % file],
            data = [program, file] + data,
            **kwargs
        )
    native.test_suite(name = name, tests = tests)

def dejanet_fuzz_test(name, srcs = [], deps = [], scenario = None, corpus = None, data = [], **kwargs):
    """A libFuzzer binary NAME for `bazel run --config=fuzz`, and NAME_test, which runs its corpus.

    Args:
      name: of the binary.
      srcs: with one DEJANET_FUZZ among them. Leave them out to fuzz `scenario`.
      deps: of `srcs`.
      scenario: a scenario file, whose draws the fuzzer answers.
      corpus: a folder of inputs, relative to the package.
      data: anything else that a run needs.
      **kwargs: for the test.
    """
    if bool(srcs) == bool(scenario):
        fail("%s: give either srcs or scenario" % name)
    env = {}
    if scenario:
        env["DEJANET_FUZZ_SCENARIO"] = "$(rootpath %s)" % scenario
        data = data + [scenario]
    if corpus:
        env["DEJANET_FUZZ_CORPUS"] = "/".join([part for part in [native.package_name(), corpus] if part])
        data = data + native.glob([corpus + "/*"], allow_empty = False)
    dejanet_library(
        name = name + "_target",
        testonly = True,
        srcs = srcs,
        deps = deps + [Label("//testing/fuzz:scenario_file" if scenario else "//testing/fuzz")],
        alwayslink = True,
    )
    native.cc_binary(
        name = name,
        testonly = True,
        data = data,
        env = env,
        tags = ["manual"],
        deps = [name + "_target", Label("//testing/fuzz:libfuzzer_main")],
    )
    kwargs.setdefault("size", "small")
    native.cc_test(
        name = name + "_test",
        data = data,
        env = env,
        linkstatic = True,
        deps = [name + "_target", Label("//testing/fuzz:corpus_main")],
        **kwargs
    )
