# shellcheck shell=bash
# The steps that .ci/run and tools/check-all are made of. A step runs even if an earlier one failed;
# `finish` prints the totals and sets the exit status.

passed=0
failed=0

bazel_flags=(
  --disk_cache="${XDG_CACHE_HOME:-$HOME/.cache}/dejanet/bazel"
  # Proves that the build needs no network. Not in .bazelrc, where it would stop users' downloads.
  --experimental_repository_disable_download
  --define=dejanet_warnings=errors
  # Tests of real programs mostly wait, and would leave their cores idle.
  '--jobs=HOST_CPUS*1.5' '--local_cpu_resources=HOST_CPUS*1.5'
)

# Usage: check COMMAND...  Counts as one result.
check() {
  echo "== $*"
  if "$@"; then
    ((++passed))
  else
    echo "== FAILED: $*"
    ((++failed))
  fi
}

# Prints how many cases passed and failed in the JUnit reports that a Bazel event file names.
count_cases() {
  grep -o '"file://[^"]*/test\.xml"' "$1" | sed 's|^"file://||; s|"$||' | sort -u |
    xargs -r -d '\n' grep -h '^ *<testsuite ' |
    awk -F'"' '
      { for (i = 1; i < NF; i += 2) { key = $i; gsub(/.* |=/, "", key); sum[key] += $(i + 1) } }
      END {
        bad = sum["failures"] + sum["errors"]
        print sum["tests"] - sum["disabled"] - sum["skipped"] - bad, bad
      }'
}

# Usage: test_all [BAZEL_FLAGS...]  Counts each test case as a result.
test_all() {
  local events good bad status=0
  echo "== ./bazelw test //... $*"
  events=$(mktemp)
  ./bazelw test //... "$@" "${bazel_flags[@]}" --keep_going --build_event_json_file="$events" ||
    status=$?
  read -r good bad < <(count_cases "$events")
  rm "$events"
  # A compile error, or a leak found at exit, fails no case.
  if ((status != 0 && bad == 0)); then bad=1; fi
  if ((bad > 0)); then echo "== FAILED: ./bazelw test //... $*"; fi
  passed=$((passed + good))
  failed=$((failed + bad))
}

ci_steps() {
  test_all
  test_all --config=asan
  check tools/lint
  check tools/mutants --dry-run
  check .ci/compare-compilers "${bazel_flags[@]}"
}

finish() {
  echo "$passed passed, $failed failed"
  exit $((failed > 0))
}
