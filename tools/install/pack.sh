#!/usr/bin/env bash
# The action behind install_archive() in defs.bzl, which sets the variables.
set -euo pipefail

tree=$OUT.tree/dejanet
trap 'rm -rf "$OUT.tree"' EXIT
mkdir -p "$tree"/{bin,include/dejanet,lib/cmake/dejanet,lib/pkgconfig}

# Usage: merge NAME ARCHIVES
merge() {
  local archives
  read -ra archives <<<"$2"
  { echo "create $tree/lib/$1" && printf 'addlib %s\n' "${archives[@]}" && echo save; } | ar -MD
}

install -m 755 "$PROGRAM" "$tree/bin/dejanet"
for header in $HEADERS; do
  install -D -m 644 "$ROOT/$header" "$tree/include/dejanet/$header"
done
merge libdejanet.a "$LIBRARY_ARCHIVES"
merge libdejanet_testing.a "$TESTING_ARCHIVES"
for template in "$ROOT"/tools/install/*.in; do
  name=$(basename "$template" .in)
  [[ $name == *.pc ]] && folder=pkgconfig || folder=cmake/dejanet
  sed -e "s|@LIBRARY_FLAGS@|$LIBRARY_FLAGS|; s|@TESTING_FLAGS@|$TESTING_FLAGS|" \
    -e "s|@VERSION@|$(<"$VERSION_FILE")|" "$template" >"$tree/lib/$folder/$name"
done
tar --sort=name --mtime=2027-01-01 --owner=0 --group=0 --numeric-owner -C "$OUT.tree" -c dejanet |
  gzip -n >"$OUT"
