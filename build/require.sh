#!/bin/sh
# Install the Debian packages of whichever programs are missing: require.sh PROGRAM[:PACKAGE]...
set -eu
missing=
for wanted; do
    command -v "${wanted%%:*}" >/dev/null || missing="$missing ${wanted#*:}"
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
# sudo may ask for a password only where someone can answer.
if ! command -v apt-get >/dev/null || { [ -n "$as_root" ] && [ ! -t 0 ] && ! sudo -n true 2>/dev/null; }; then
    echo "make: missing:$missing; install with your package manager, then try again" >&2
    exit 1
fi
echo "Installing with apt-get:$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
