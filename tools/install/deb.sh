#!/usr/bin/env bash
# Usage: deb.sh ARCHIVE VERSION_FILE OUT
# Makes a Debian package of the program in //:package. It leaves out the static libraries, which fit
# only the release that built them.
set -euo pipefail

umask 022
tree=$3.tree
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree"/{DEBIAN,usr}
tar -xzf "$1" --strip-components=1 --no-same-owner -C "$tree/usr" dejanet/{bin,lib/dejanet,share}

read -r _ glibc < <(getconf GNU_LIBC_VERSION)
cat >"$tree/DEBIAN/control" <<CONTROL
Package: dejanet
Version: $(<"$2")
Architecture: $(dpkg --print-architecture)
Maintainer: The dejanet maintainers
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Depends: libc6 (>= $glibc)
Section: devel
Priority: optional
Description: Deterministic simulation and model checking of MQTT code
CONTROL
SOURCE_DATE_EPOCH=$(stat -c %Y "$tree/usr/bin/dejanet") \
  dpkg-deb --root-owner-group -Zgzip --build "$tree" "$3" >/dev/null
