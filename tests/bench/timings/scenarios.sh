# shellcheck shell=bash
# The scenario files of tools/timings. Each function takes a size and prints one. An expectation in
# each makes the run fail if the work was not done.

# The same as examples/telemetry_test.cc.
three_nodes() {
  cat <<END
duration = "5m"
[broker.broker]
max_inflight_messages = 2
persistence = true
[clients.sensor]
clean_start = false
publish = { topic = "temperature", every = "1s", qos = 2, count = 100 }
[clients.logger]
clean_start = false
subscribe = { topic = "temperature", qos = 2 }
[faults]
resets = true
partitions = true
crash = "broker"
END
}

# Usage: reporting_fleet DEVICES INTERVAL DURATION
reporting_fleet() {
  cat <<END
duration = "$3"
[broker.hub]
[clients.sensor]
count = $1
spread = "$2"
publish = { topic = "telemetry/{name}", every = "$2", qos = 1, size = 64 }
[clients.logger]
subscribe = { topic = "telemetry/sensor-1", qos = 1 }
expect.min_received = 3
END
}

devices() { reporting_fleet "$1" 30s 2m; }

quiet_days() { reporting_fleet 100 1h "$1d"; }

fan_out() {
  cat <<END
[broker.hub]
[clients.source]
publish = { topic = "news", delay = "10s", every = "1s", count = 30, qos = [0, 1, 2], size = 64 }
[clients.reader]
count = $1
spread = "5s"
subscribe = { topic = "news", qos = 2 }
expect.min_received = 30
END
}

# A latecomer gets them all, and a hundred others one each.
retained_topics() {
  cat <<END
duration = "10m"
[broker.hub]
max_queued_messages = 0
[clients.latecomer]
start = "5m"
subscribe = { topic = "state/#", qos = 1 }
expect.min_received = $1
[clients.picker]
count = 100
start = "5m"
subscribe = { topic = "state/{number}/1", qos = 1 }
expect.min_received = 1
[clients.device]
count = 100
publish = [
$(seq -f '{ topic = "state/{number}/%.0f", qos = 1, retain = true, delay = "1s" },' $(($1 / 100)))
]
END
}

# A hundred clients share the filters, and one message matches each filter.
wildcard_filters() {
  cat <<END
duration = "10m"
[broker.hub]
[clients.reader]
count = 100
expect.min_received = $(($1 / 100))
subscribe = [
$(seq -f '{ topic = "site/{number}/+/%.0f/#", qos = 1 },' $(($1 / 100)))
]
[clients.device]
count = 100
publish = [
$(seq -f '{ topic = "site/{number}/hall/%.0f/heat", qos = 1, delay = "5m" },' $(($1 / 100)))
]
END
}

payloads() {
  cat <<END
[link]
jitter = "1ms"
[broker.hub]
[clients.camera]
publish = { topic = "frames", every = "500ms", count = 100, qos = [0, 1, 2], size = "$1KB" }
[clients.viewer]
count = 2
subscribe = { topic = "frames", qos = 2 }
expect.min_received = 100
END
}

# Each message goes to one member.
shared_group() {
  cat <<END
[broker.hub]
[clients.source]
publish = { topic = "jobs", delay = "1s", every = "1ms", count = 10000, qos = 1 }
[clients.worker]
count = $1
subscribe = { topic = "\$share/workers/jobs", qos = 1 }
expect.min_received = 1
END
}

# The messages wait first in the publisher, and then in the broker. $2 is more broker options.
backlog() {
  cat <<END
duration = "10m"
[broker.hub]
max_queued_messages = 0
${2-}
[clients.source]
max_queued_messages = 0
publish = { topic = "log", delay = "2s", count = $1, qos = [1, 2], size = 64 }
[clients.sink]
clean_start = false
subscribe = { topic = "log", qos = 2 }
expect.min_received = $1
[[step]]
at = "1s"
on = "sink"
do = "stop"
[[step]]
at = "9m"
on = "sink"
do = "start"
END
}

unlimited_window() {
  backlog "$1" | sed -E '/^\[(broker|clients)/a max_inflight_messages = 0'
}

journal_reloads() {
  backlog "$1" "persistence = true"
  printf '[[step]]\nat = "8m%ds"\non = "hub"\ndo = "crash"\nfor = "1s"\n' {0..45..5}
}

# $2 messages over the transport $1.
transport() {
  cat <<END
duration = "1h"
[broker.hub]
transport = "$1"
[clients.device]
count = 10
subscribe = { topic = "echo/{name}", qos = 1 }
publish = { topic = "echo/{name}", every = "100ms", count = $(($2 / 10)), qos = 1, size = 200 }
expect.min_received = $(($2 / 10))
END
}

handshakes() {
  cat <<END
[broker.hub]
transport = "$1"
[clients.device]
count = $2
spread = "5s"
expect.connected_by = "10s"
END
}

# Fails after about this many events, when a queue of $2 messages overflows.
late_failure() {
  local seconds=$(($1 / 67)) queue=${2-5}
  cat <<END
duration = "$((seconds + queue))s"
[link]
jitter = "5ms"
[broker.hub]
max_queued_messages = $queue
expect.max_dropped = 0
[clients.sensor]
count = 5
publish = { topic = "telemetry/{name}", every = "1s", qos = [1, 2] }
[clients.logger]
clean_start = false
subscribe = { topic = "telemetry/#", qos = 2 }
[faults]
splits = true
[[step]]
at = "${seconds}s"
on = "logger"
do = "stop"
END
}

# Few of its steps can be left out.
long_overflow() { late_failure 10000 "$1"; }

mosquitto_fleet() {
  cat <<END
[broker.hub]
command = ["mosquitto", "-c", "{mosquitto.conf}"]
promise.slack = "3s"
[clients.device]
count = $1
spread = "5s"
subscribe = { topic = "echo/{name}", qos = 1 }
publish = { topic = "echo/{name}", every = "5s", count = 10, qos = 1 }
expect.min_received = 10
END
}
