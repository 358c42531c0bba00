#!/usr/bin/env bash
# Replay files that come from elsewhere: older, cut short, or with commands of their own.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet

expect 1 "$dejanet" replay "$root/tests/unit/cli/format-1.replay"
says '^Seed 2, 13 steps, .*broke rule expect-min-received'
says 'logger received 10 messages'

expect 1 "$dejanet" run "$root/tests/unit/cli/lonely.toml" --seed 1 --json
head -n -1 "$(field replay_file)" >cut.replay
for command in replay confirm; do
  expect 2 "$dejanet" $command cut.replay
  says '^cut.replay:[0-9]+: the file is cut short'
done

# Usage: receive NAME LINES...   Writes NAME.toml, and NAME.replay as if somebody else had run it.
receive() {
  printf '%s\n' "${@:2}" >"$1.toml"
  printf '%s\n' 'dejanet_replay = 2' 'scenario = "s.toml"' '[files]' "'s.toml' = '''" "${@:2}" \
    "'''" '[end]' >"$1.replay"
}
refused() {
  rm -f ran*
  expect 2 "$dejanet" "$@"
  [[ ! -e ran ]] || fail "it ran the command"
}
# These guests never connect, so there is no verdict.
runs() {
  rm -f ran*
  expect 3 "$dejanet" "$@"
  [[ -e ran ]] || fail "it did not run the command"
}
command="command = ['touch', '$PWD/ran']"
client=('[broker.hub]' '[clients.guest]' "$command")

receive client "${client[@]}"
refused replay client.replay
says "^  command +/.*/touch $PWD/ran$"
says 'add --trust'
refused replay client.replay --break-at 0
refused replay client.replay --json --html page.html
cp client.toml disguised.replay
refused replay disguised.replay --seed 1
refused run disguised.replay

# `confirm` shows the commands of every file, since --trust would cover them all.
receive swarm '[swarm]' '[broker.hub]' "${command%]}, '{port}']"
receive broker '[broker.hub]' "${command%]}, '{mosquitto.conf}']"
refused confirm swarm.replay broker.replay
says 'ran .\{port\}'
says 'ran .\{mosquitto.conf\}'

# What the user has run is trusted, in whatever scenario, but by nobody else.
runs run client.toml --seed 1
runs replay client.replay
receive longer 'duration = "2m"' "${client[@]}"
runs replay longer.replay
XDG_STATE_HOME=$PWD/elsewhere refused replay client.replay
HOME=$PWD/elsewhere XDG_STATE_HOME=$(basename "$XDG_STATE_HOME") refused replay client.replay

# The same command is new with another environment or other files, and is shown as inert text.
receive environment "${client[@]}" 'environment.GREETING = "\u001b[2J"'
refused replay environment.replay
says "environment +GREETING=.'.x1b\[2J'"
receive files "${client[@]}" 'files.note = "one\n\u001b[2Jtwo"'
refused replay files.replay
says '^    \| .x1b\[2Jtwo$'
never_says $'\e'
runs replay files.replay --trust
runs replay files.replay
receive files "${client[@]}" 'files.note = "three"'
refused replay files.replay

# So it is if a field would become something else.
receive field '[broker.hub]' '[clients.ran]' "command = ['touch', '$PWD/{name}']"
runs run field.toml --seed 1
receive field '[broker.hub]' '[clients.ran-too]' "command = ['touch', '$PWD/{name}']"
refused replay field.replay
says '\{name\} is ran-too'
expect 2 "$dejanet" run broker.toml --seed 1
receive settings "$(<broker.toml)" "persistence_file = '$PWD/precious'"
refused replay settings.replay
says "has persistence_file $PWD/precious"

# A file that is not text is recorded exactly, or the user's own finding would look new.
printf 'caf\xe9\0' >blob
printf '%s\n' "${client[@]}" 'files = ["blob"]' 'expect.prints_after_healing = "x"' >blob.toml
expect 1 "$dejanet" run blob.toml --seed 1 --json
expect 1 "$dejanet" replay "$(field replay_file)"
