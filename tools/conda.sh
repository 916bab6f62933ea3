#!/bin/sh
# conda.sh TARGET PACKAGE: installs a conda-forge package so that TARGET is either whole or absent.
# A conda prefix cannot be moved, so TARGET is a link to it, made last.
set -eu
echo "Installing $2 from conda-forge into $1. This happens once." >&2
mkdir -p "$(dirname "$1")"
home=$(mktemp -d "$1.XXXXXX")
if micromamba create --yes --quiet --prefix "$home/env" --override-channels --channel conda-forge "$2" >&2; then
  [ -e "$1" ] || { ln -sn "$home/env" "$1" && exit; }
fi
rm -rf "$home"
[ -e "$1" ] # Another process may have finished first.
