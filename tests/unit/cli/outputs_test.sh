#!/usr/bin/env bash
# No output is lost in silence, left over, or written over something that the user needs.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet
cp "$root/tests/unit/cli/lonely.toml" .
sed 's/= 100/= 0/' lonely.toml >calm.toml

# Usage: redirected REDIRECTION ARGUMENTS...
redirected() { eval '"$dejanet" "${@:2}"' "$1"; }

expect 1 "$dejanet" run lonely.toml --seed 1 --json
finding=$(field replay_file)

# Standard output, whatever the command.
for command in --version --help list 'run calm.toml --seed 1' 'run calm.toml --seed 1 --json' \
  "replay $finding" 'check two-phase' "confirm $finding"; do
  read -ra words <<<"$command"
  expect 2 redirected '>/dev/full' "${words[@]}"
  says '^cannot write standard output: No space left on device$'
  expect 2 redirected '>&-' "${words[@]}"
  says '^cannot write standard output: it is closed$'
done
mkfifo pipe
# shellcheck disable=SC2094  # The reader is there only so that the writer can open the pipe.
exec 3<>pipe 4>pipe 3<&-
expect 2 redirected '>&4' run calm.toml --seed 1 --junit piped.xml
says 'Broken pipe'
grep -q 'failures="0" errors="0"' piped.xml

# A closed descriptor that is not needed does no harm, to a guest either.
printf '%s\n' '[broker.hub]' '[clients.own]' '[clients.guest]' 'command = ["true"]' \
  'bystander = true' >guest.toml
expect 0 redirected '<&- 2>&-' run guest.toml --seed 1
says '^PASSED$'

# Files.
for option in --html --pcap --junit; do
  expect 2 "$dejanet" run calm.toml --seed 1 $option /dev/full
  says '^cannot write /dev/full: No space'
done
expect 2 "$dejanet" run lonely.toml --seed 1 --out calm.toml/out
says '^cannot write calm.toml/out/.*Not a directory'
says 'broke rule expect-min-received'
expect 2 "$dejanet" check two-phase --set may_crash=1 --set must_decide=1 --out calm.toml/out
says '^cannot write calm.toml/out/'
echo 'the old page' >page.html
expect 2 bash -c 'ulimit -f 1 && exec "$@"' - "$dejanet" run calm.toml --seed 1 --html page.html
says '^cannot write page.html: File too large'
same "$(<page.html)" 'the old page'

# No output replaces an input, by any of its names.
mkdir conf.d
echo 'include_dir conf.d' >hub.conf
echo 'max_queued_messages 5' >conf.d/more.conf
echo data | tee data script input >/dev/null
ln -s inputs.toml link
printf '%s\n' '[broker.hub]' 'config = "hub.conf"' '[clients.guest]' \
  "command = ['true', '$PWD/script']" 'files = ["data"]' >inputs.toml
cp "$finding" renamed
for file in inputs.toml ./link hub.conf conf.d/more.conf data script input "$finding" renamed; do
  before=$(cksum <"$file")
  for option in --html --pcap --junit; do
    expect 2 "$dejanet" run inputs.toml --fuzz-input input $option "$file"
    says "^will not write $file: "
  done
  same "$(cksum <"$file")" "$before"
done
expect 2 "$dejanet" replay inputs.toml --seed 1 --pcap data
expect 2 "$dejanet" replay renamed --html renamed
cmp renamed "$finding"
expect 2 "$dejanet" run calm.toml --html both --pcap ./both
says 'two outputs'
expect 0 "$dejanet" run calm.toml --seed 1 --html /dev/null --pcap /dev/null

# A finding replaces itself, but not that of another scenario with its name, or of another input.
mkdir other
sed 's/= 100/= 200/' lonely.toml >other/lonely.toml
for _ in 1 2; do
  for scenario in lonely.toml other/lonely.toml; do
    expect 1 "$dejanet" run $scenario --seed 1 --out shared
  done
  for input in data hub.conf; do
    expect 1 "$dejanet" run lonely.toml --fuzz-input $input --out shared
  done
done
same "$(find shared -type f | wc -l)" 4
cmp "$finding" "shared/$(basename "$finding")"

# An earlier run's JUnit file does not outlast any error.
echo 'duratoin = "1s"' >typo.toml
sed 's/true/false/' guest.toml >broken-guest.toml
for arguments in missing.toml typo.toml broken-guest.toml 'calm.toml --for=0s' \
  'calm.toml --seeds=none' 'calm.toml --nonsense' 'calm.toml --html=calm.toml'; do
  expect 0 "$dejanet" run calm.toml --seed 1 --junit result.xml
  grep -q 'errors="0"' result.xml
  read -ra words <<<"$arguments"
  expect 2 "$dejanet" run "${words[@]}" --junit result.xml
  expect 0 cat result.xml
  says 'tests="1" failures="0" errors="1"'
  never_says 'did not finish'
done
# Here the scenario is taken for the JUnit file.
expect 2 "$dejanet" run --junit calm.toml
grep -q '^duration' calm.toml

# XML cannot hold U+FFFF, even as a reference.
cat guest.toml - >odd.toml <<<'expect.prints_after_healing = "\uffff"'
expect 1 "$dejanet" run odd.toml --seed 1 --junit result.xml
expect 0 cat result.xml
says '\\xef\\xbf\\xbf'
never_says $'\xef\xbf\xbf'
