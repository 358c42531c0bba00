#!/usr/bin/env bash
# Findings kept apart, baselines, the guided search, and the page of a sweep.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh
dejanet=$root/dejanet

cat >mosquitto.toml <<'EOF'
[swarm]
[broker.broker]
command = ["mosquitto", "-c", "{mosquitto.conf}"]
promise = { durability = "clean-stop", max_queued_messages = 1000, slack = "6s" }
EOF
search=("$dejanet" run mosquitto.toml --seeds 120 --no-shrink)

expect 2 "${search[@]}" --known known.txt
says 'known.txt: No such file'
expect 1 "${search[@]}" --known known.txt --update-known
says '^FAILED: [0-9]+ rules broken'
# This version breaks some rules in more than one way.
if [[ $(mosquitto -h) == *'version 2.0.11'* ]]; then says '^FAILED: .*, in [0-9]+ findings$'; fi
says '^ +[0-9.]+\* .* CONNECT '
says 'BROKEN [a-z-]+: no PUBLISH of message .* by now'
expect 0 "${search[@]}" --known known.txt
says '^  [a-z-]+/[a-z-]+ in [0-9]+ runs?$'
says '^PASSED, but for [0-9]+ known findings$'
never_says gone

# As an editor on Windows saves it, with one finding taken out and one that is not there.
missing=$(grep -m1 -o '^[a-z-]*/[a-z-]*' known.txt)
{ printf '\xEF\xBB\xBF' && grep -v "^$missing " known.txt && printf ' fixed/long-ago'; } |
  sed 's/$/\r/' >edited.txt
expect 1 "${search[@]}" --known edited.txt --keep-going
says "Finding: $missing\$"
says '^FAILED: 1 rule broken$'
says '^  fixed/long-ago$'
expect 1 "${search[@]}" --known edited.txt --update-known
grep -q fixed/long-ago edited.txt || fail "an update lost a line"
expect 0 "${search[@]}" --known edited.txt
echo 'message lost' >typo.txt
expect 2 "${search[@]}" --known typo.txt
says '^typo.txt:1: expected one finding'

# Each replay file ends in its own finding, though its run had others first.
for shard in 1 2; do
  "${search[@]}" --keep-going --shard "$shard/2" --out "out $shard" --summary "$shard.html" \
    --json >"$shard.json" || true
done
for file in 'out 1'/*.replay; do
  expect 1 "$dejanet" replay "$file" --json
  [[ $file == *"-$(field finding | tr / _)-seed"* ]] || fail "$file ends in another finding"
done
expect 1 "$dejanet" merge 1.json 2.json --summary pages/all.html
says "^FAILED: $(grep -vc '^#' known.txt) findings in 120 seeds\$"
link=$(grep -m1 -o 'href="[^"]*' pages/all.html | sed 's/href="//; s/%20/ /; s/%5F/_/g')
[[ -s pages/$link ]] || fail "there is no page at $link"
expect 2 "$dejanet" merge 1.json 1.json
says 'the same runs'
expect 2 "$dejanet" merge known.txt
says 'not what .run --json. prints'

# What one shard has exercised, the sweep has. Only a broker under test counts for its own table.
grep -q 'Statements: MQTT 5, the broker under test' pages/all.html || fail "no statements"
! grep -q "dejanet's broker" pages/all.html || fail "statements of a broker that never ran"
for qos in 1 2; do
  printf '%s\n' 'duration = "3s"' '[broker.hub]' '[clients.sensor]' \
    "publish = { topic = 't', every = '1s', qos = $qos }" >qos.toml
  "$dejanet" run qos.toml --seeds 1 --json >"qos$qos.json"
done
# Usage: status_of STATEMENT FILE...
status_of() {
  "$dejanet" merge "${@:2}" --summary qos.html >/dev/null
  output=$(grep -m1 "$1" qos.html)
}
status_of MQTT-4.3.3-8 qos1.json
says 'Never reached'
status_of MQTT-4.3.2-4 qos2.json
says 'Never reached'
status_of MQTT-4.3.3-8 qos1.json qos2.json
says Exercised
status_of MQTT-4.3.2-4 qos1.json qos2.json
says Exercised
sed 's/^  "statements"/  "other"/' qos2.json >older.json
status_of 'a shard that lists none' qos1.json older.json

echo '[swarm]' >swarm.toml
"$dejanet" run swarm.toml --seeds 50 --json >passed.json
expect 0 "$dejanet" merge passed.json
sed 's/"complete": true/"complete": false/' passed.json >stopped.json
expect 3 "$dejanet" merge stopped.json

states() { sed -En 's/^Guided: ([0-9,]+) states.*/\1/p' <<<"$output" | tr -d ,; }
expect 0 "$dejanet" run swarm.toml --seeds 200 --guided --corpus corpus
before=$(states)
expect 0 "$dejanet" run swarm.toml --seeds 600 --guided --corpus corpus --shard 2/2
((before > 100 && $(states) > before)) || fail "$before states, and then $(states)"
expect 2 "$dejanet" run swarm.toml --guided --corpus swarm.toml
says '^swarm.toml: '
