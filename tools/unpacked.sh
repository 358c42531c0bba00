# shellcheck shell=bash disable=SC2034
# Where tools/require unpacks packages, and what to add to PATH to find their programs.

unpacked=${XDG_CACHE_HOME:-$HOME/.cache}/dejanet/unpacked
source_cache=${XDG_CACHE_HOME:-$HOME/.cache}/dejanet/sources
unpacked_path=/usr/sbin:$unpacked/usr/sbin:$unpacked/usr/bin
