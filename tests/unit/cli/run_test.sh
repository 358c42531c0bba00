#!/usr/bin/env bash
# `dejanet run`, `replay` and `list`, as a user meets them.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
fleet=$root/examples/fleet.toml
cp "$root/examples/reconnect_storm.toml" "the storm.toml"

expect 0 "$dejanet" run "$fleet" --seeds 12
says '^12 seeds, .* of virtual time'
says '[0-9] partition'
says '^PASSED$'
never_says $'\e'

# The trace hash depends on the seeds alone.
expect 0 "$dejanet" run "$fleet" --seeds 6 --jobs 1 --json
hash=$(field trace_hash)
expect 0 "$dejanet" run "$fleet" --seeds 6 --jobs 4 --json
same "$(field trace_hash)" "$hash"
expect 0 "$dejanet" run "$fleet" --seed 5 --json
hash=$(field trace_hash)
expect 0 "$dejanet" replay "$fleet" --seed 5 --json
same "$(field trace_hash)" "$hash"

# Shards add up to the whole, whether they are counted from 0 or from 1.
expect 0 "$dejanet" run "$fleet" --seeds 5 --json
hash=$(field trace_hash)
for shards in "0 1 2" "1 2 3"; do
  sum=0
  for shard in $shards; do
    expect 0 "$dejanet" run "$fleet" --seeds 5 --shard "$shard/3" --json
    sum=$((sum + 0x$(field trace_hash)))
  done
  same "$(printf %016x $sum)" "$hash"
done

expect 0 "$dejanet" run "$fleet" --enumerate 0
says '^1 run, '
printf 'any bytes at all' >input
expect 0 "$dejanet" run "$fleet" --fuzz-input input
# A keyed input that names only the run's seed.
printf '\x89keyed\r\n\1\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0' >keyed
expect 0 "$dejanet" run "$fleet" --fuzz-input keyed --json
hash=$(field trace_hash)
expect 0 "$dejanet" run "$fleet" --seed 7 --json
same "$(field trace_hash)" "$hash"
expect 133 "$dejanet" replay "$fleet" --seed 1 --break-at 30

# Ctrl-C prints what was covered so far.
expect 3 timeout --preserve-status --signal INT 2 "$dejanet" run "$fleet" --seeds 1000000000 --jobs 1
says 'seeds?, .* of virtual time'

# The printed command shows the same failure, with no need of the scenario's file.
expect 1 "$dejanet" run "the storm.toml" --seed 1 --json --out "my out" --no-shrink
hash=$(field trace_hash)
rule=$(field rule)
steps=$(field steps)
expect 1 "$dejanet" replay "$(field replay_file)" --json
same "$(field trace_hash)" "$hash"
expect 1 "$dejanet" run "the storm.toml" --out "my out"
says "broke rule $rule"
says "cut down from $steps:"
command=$(grep ' replay ' <<<"$output")
rm "the storm.toml"
expect 1 eval "$command"
says "BROKEN $rule"
says 'connects to hub:1883'
never_says warning

expect 0 "$dejanet" init "my start.toml"
expect 0 eval "$(grep ' run ' <<<"$output") --seeds 20 --junit passed.xml"
grep -q 'tests="1" failures="0" errors="0"' passed.xml
expect 2 "$dejanet" init "my start.toml"
says 'exists already'
sed 's/min_received = 1/min_received = 100/' "my start.toml" >'<strict>.toml'
expect 1 "$dejanet" run '<strict>.toml' --junit failed.xml --no-shrink
expect 0 cat failed.xml
says '<testcase classname="&lt;strict&gt;.toml" name="expect-min-received"><failure message="logger'
for command in $("$dejanet" --help | sed -En '/^Subcommands/,$s/^  ([a-z]+) .*/\1/p'); do
  expect 0 "$dejanet" "$command" --help
  says "^  dejanet $command"
done

# Under `bazel run`, relative paths mean the caller's folder.
mkdir -p elsewhere
cp "$fleet" elsewhere/mine.toml
BUILD_WORKING_DIRECTORY=$PWD/elsewhere BUILD_WORKSPACE_DIRECTORY=$PWD expect 0 "$dejanet" run mine.toml --seeds 1

expect 3 "$dejanet" run "$fleet" --seeds 1000000000 --for 50ms
says '^INCOMPLETE'

expect 2 "$dejanet" run missing.toml
says 'missing.toml.*No such file'
printf '\nduratoin = "1s"\n' >typo.toml
expect 2 "$dejanet" run typo.toml
says 'typo.toml:2: .*duratoin.*duration'
for bad in --seeds=-1 --seeds=0 --jobs=many --for=10 --shard=4/3 --nonsense; do
  expect 2 "$dejanet" run "$fleet" "$bad"
  says "${bad%=*}"
done
expect 2 "$dejanet" replay "$fleet"
says 'add --seed'
expect 2 "$dejanet" replay "$fleet" --seed 1 --node nobody
says 'no node named "nobody"'

expect 0 "$dejanet" --version
says '^dejanet [0-9]+\.[0-9]+\.[0-9]+$'
grep -Fq "version = \"${output#dejanet }\"" "$root/MODULE.bazel"

expect 0 "$dejanet" list
says 'timer-early'
says 'half-open'

# A long time stays apart from its event's number.
printf '%s\n' 'duration = "1h"' '[broker.hub]' '[clients.late]' 'start = "50m"' >late.toml
expect 0 "$dejanet" replay late.toml --seed 1
says '^ +[0-9]+ 3000\.003000 +late -> hub +CONNECT'
