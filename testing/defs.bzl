"""Makes saved failures into tests."""

def dejanet_replay_tests(name, folder = "", binary = None, data = [], **kwargs):
    """One test for each .replay file in a folder. It passes if the run now breaks no rule.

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
    tests = []
    for file in native.glob([(folder + "/" if folder else "") + "*.replay"]):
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
