#!/usr/bin/env bash
# The HTML report in headless Chromium.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

# Usage: render PAGE   Prints its document once it has loaded.
render() {
  local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile"
    --window-size="1400,900")
  ((EUID != 0)) || flags+=(--no-sandbox)
  HOME=$PWD TMPDIR=/tmp chromium "${flags[@]}" --dump-dom "file://$PWD/$1" 2>/dev/null
}

# Usage: browse PAGE   Leaves what drive_page.js saw in `output`.
browse() {
  { cat "$1" && echo '<script>{' && cat "$root/tests/interop/reports/drive_page.js" &&
    echo '}</script>'; } >driven.html
  output=$(render driven.html | sed -n '/<title>/,/<\/title>/p')
}

cat >hostile.toml <<'TOML'
duration = "20s"

[broker.hub]
max_inflight_messages = 1
max_conn_rate = "10/s"

[clients.sensor]
count = 2
clean_start = false
publish = { topic = "</script><img src=x onerror=injected=1><b>", every = "1s", qos = 1 }

[clients.logger]
clean_start = false
subscribe = { topic = "#", qos = 1 }
expect.min_received = 1000

[[step]]
at = "5s"
do = "crash"
on = "logger"
for = "3s"

[[step]]
at = "12s"
do = "reset"
on = "sensor-1"
TOML
expect 1 "$root/dejanet" replay hostile.toml --seed 1 --html hostile.html
browse hostile.html
says '^headline=Broke expect-min-received$'
says '^lanes=.*hub.*$'
says '^plots=Queue depth.*,Reconnect delay.*,Tokens.*,Window use'
says '^behind=true$'
says '^detail=PUBLISH .*&lt;/script&gt;&lt;img .* read at '
says '^first-fault=5\.0+crash'
says '^packets-when-hidden=0$'
says '^lanes-of-one=hub,sensor-1$'
says '^injected=0$'
says '^fetched=0$'

sed -e 's/"20s"/"110s"/; s/every = "1s"/every = "10ms"/; /expect/d' hostile.toml >long.toml
expect 0 "$root/dejanet" run long.toml --seed 1 --html long.html
browse long.html
says '^headline=No rule broke$'
says '^count=1[0-9]{5} of 1[0-9]{5} events$'
says '^rows-in-document=[0-9]{2}$'

# The page of a sweep has no script, so it is looked at as the browser has parsed it.
expect 1 "$root/dejanet" run hostile.toml --seeds 2 --keep-going --out '<b>runs' --summary sweep.html
output=$(render sweep.html)
says '<h1>FAILED: 1 finding in 2 seeds</h1>'
says '<td><a href="./%3Cb%3Eruns/hostile-expect-min-received-seed[12].html">expect-min-received</a>'
never_says '<b>'
# Usage: statements STATUS   Leaves those of the broker in `output`.
page=$output
statements() { output=$(sed -n "/<h2>.*MQTT 5, dejanet's broker/,/<.table>/p" <<<"$page" | grep ">$1<"); }
statements Exercised
says 'MQTT-4.5.0-1'
never_says 'MQTT-4.3.3-11'
statements 'Never reached'
says 'MQTT-4.3.3-11'
statements 'Cannot be told'
says 'MQTT-4.7.3-4'
browse '<b>runs'/*.html
says '^headline=Broke expect-min-received$'
