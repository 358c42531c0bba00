workspace(name = "dejanet")

# Bazel would download these five for its own built-in rules. One local folder stands in for all of
# them, so that a build needs no network.
[
    local_repository(
        name = name,
        path = "third_party/offline_rules",
    )
    for name in [
        "bazel_skylib",
        "remote_coverage_tools",
        "rules_cc",
        "rules_java",
        "rules_python",
    ]
]

register_toolchains("//tools/cross:all")

load("//third_party/lwip:repository.bzl", "lwip_repository")

lwip_repository(name = "lwip")
