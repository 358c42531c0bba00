#!/usr/bin/env bash
# Installs dejanet, moves the tree, and builds a user's test against it with CMake and pkg-config.
# shellcheck source=tests/unit/cli/expect.sh
source tests/unit/cli/expect.sh

expect 0 "$root/install" "$root/dejanet.tar.gz" "first place"
mv "first place" moved
expect 0 moved/bin/dejanet run "$root/examples/fleet.toml" --seeds 2
# Of the system, the program needs the C library alone.
dpkg-deb --extract "$root/dejanet.deb" deb
for tree in moved deb/usr; do
  expect 0 ldd "$tree/bin/dejanet"
  says "libelf.* => .*/$tree/"
  output=$(grep -Ev "/$tree/|lib[cm]\.so" <<<"$output")
  never_says '=>'
done

# The manual's CI job, on fewer seeds. Whether they break a rule depends on the version of Mosquitto.
cp "$root/examples/guests/mosquitto.toml" broker.toml
read -ra job < <(sed -En 's|^ *- (dejanet run .*--seeds) [0-9]+|deb/usr/bin/\1 10|p' \
  "$root/docs/installing.md")
output=$("${job[@]}" --update-known --no-shrink 2>&1) || same $? 1
expect 0 "${job[@]}"
says '^10 seeds'
expect 0 cat dejanet.xml
says '<testsuite .*failures="0"'

version=$(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --modversion dejanet)
same "$(moved/bin/dejanet --version)" "dejanet $version"

mkdir project
cp "$root/examples/telemetry_test.cc" project
cp "$root/examples/protocol/counter.cc" project
mkdir project/examples
cp -rL "$root/examples/c_client" project/examples
cp "$root/tools/dependent/property_test.cc" project
# The project's own headers have the paths of ours, and come first.
for header in core/base/error.h sim/sim.h testing/test_context.h; do
  install -D <(echo "#error dejanet included the project's $header") "project/$header"
done
cat >project/CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.16)
project(mine C CXX)
find_package(dejanet ${WANTED} EXACT REQUIRED)
include_directories(.)
add_executable(telemetry_test telemetry_test.cc)
target_link_libraries(telemetry_test dejanet::testing)
add_executable(meter_test
  examples/c_client/meter_test.cc examples/c_client/meter.c examples/c_client/tiny_mqtt.c)
target_link_libraries(meter_test dejanet::testing)
add_executable(property_test property_test.cc)
target_link_libraries(property_test dejanet::testing)
add_executable(counter counter.cc)
target_link_libraries(counter dejanet::dejanet)
CMAKE
expect 0 cmake -S project -B build -DCMAKE_PREFIX_PATH="$PWD/moved" -DWANTED="$version"
expect 0 cmake --build build
read -ra libraries < <(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --libs dejanet-testing)
expect 0 g++ build/CMakeFiles/telemetry_test.dir/*.o "${libraries[@]}" -o by_pkg_config
for program in build/telemetry_test build/meter_test ./by_pkg_config; do
  expect 0 env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE DEJANET_SEEDS=3 "$program"
  says '^3 seeds'
done

expect 0 env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE build/property_test
says 'PASSED'
printf '#include "dejanet/%s.h"\n' testing/fuzz/{fuzz,scenario} scenarios/confirm/confirm >others.cc
expect 0 g++ -std=c++20 -fsyntax-only -Imoved/include others.cc

# The linker keeps the registration of MQTT's dissector, though no code of the user's names it.
expect 0 env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE DEJANET_SEED=1 ./by_pkg_config
says 'sensor -> broker +CONNECT'
expect 1 build/counter run "$root/examples/protocol/counter.toml"
says 'INCREMENT id='
