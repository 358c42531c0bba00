#!/usr/bin/env bash
# Usage: ./bazelw run //:install -- PREFIX
set -euo pipefail

if (($# != 2)) || [[ -z $2 ]]; then
  echo "Usage: ./bazelw run //:install -- PREFIX" >&2
  exit 2
fi
archive=$(realpath "$1")
cd "${BUILD_WORKING_DIRECTORY:-.}"
mkdir -p -- "$2"
tar -xzf "$archive" --strip-components=1 --no-same-owner --no-overwrite-dir --touch -C "$2"
echo "Installed dejanet in $(realpath -- "$2")"
