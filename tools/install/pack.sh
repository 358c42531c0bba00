#!/usr/bin/env bash
# The action behind install_archive() in defs.bzl, which sets the variables.
set -euo pipefail

tree=$OUT.tree/dejanet
trap 'rm -rf "$OUT.tree"' EXIT
mkdir -p "$tree"/{bin,include/dejanet,lib/{dejanet,cmake/dejanet,pkgconfig},share/doc/dejanet}

# Usage: merge NAME ARCHIVES
merge() {
  local archives
  read -ra archives <<<"$2"
  { echo "create $tree/lib/$1" && printf 'addlib %s\n' "${archives[@]}" && echo save; } | ar -MD
}

# Usage: expand FLAGS  Replaces each -Wl,@FILE with the linker's flags in that file. They stay one
# word, since pkg-config drops repeated words and might keep half of a group.
expand() {
  for flag in $1; do
    if [[ $flag == -Wl,@* ]]; then xargs echo -Wl <"${flag#*@}" | tr ' ' ,; else echo "$flag"; fi
  done | xargs
}

# Usage: credit PACKAGE  Copies its terms, and notes where its source is.
credit() {
  install -m 644 "/usr/share/doc/${1%:*}/copyright" "$tree/share/doc/dejanet/${1%:*}.copyright"
  dpkg-query --show --showformat='${Package}: source ${source:Package} ${source:Version}\n' "$1" \
    >>"$tree/share/doc/dejanet/sources"
}

install -m 755 "$PROGRAM" "$tree/bin/dejanet"
# The patterns match under /lib and /usr/lib alike.
ldd "$PROGRAM" | awk '$2 == "=>" { sub(".*/lib/", "*/", $3); print $3 }' | xargs dpkg-query --search |
  grep -v '^libc6:' | while read -r package library; do
  install -m 644 "$library" "$tree/lib/dejanet"
  credit "${package%:}"
done
# Whatever is linked in comes from one of these.
grep '^build ' "$PACKAGES" | grep -o '[^ ]*-dev\b' | while read -r package; do credit "$package"; done
install -D -m 644 -t "$tree/share/doc/dejanet/common-licenses" /usr/share/common-licenses/*

for header in $HEADERS; do
  install -D -m 644 "$ROOT/$header" "$tree/include/dejanet/$header"
done
merge libdejanet.a "$LIBRARY_ARCHIVES"
merge libdejanet_testing.a "$TESTING_ARCHIVES"
LIBRARY_FLAGS=$(expand "$LIBRARY_FLAGS")
TESTING_FLAGS=$(expand "$TESTING_FLAGS")
for template in "$ROOT"/tools/install/*.in; do
  name=$(basename "$template" .in)
  [[ $name == *.pc ]] && folder=pkgconfig || folder=cmake/dejanet
  sed -e "s|@LIBRARY_FLAGS@|$LIBRARY_FLAGS|; s|@TESTING_FLAGS@|$TESTING_FLAGS|" \
    -e "s|@VERSION@|$(<"$VERSION_FILE")|" "$template" >"$tree/lib/$folder/$name"
done
tar --sort=name --mtime=2027-01-01 --owner=0 --group=0 --numeric-owner -C "$OUT.tree" -c dejanet |
  gzip -n >"$OUT"
