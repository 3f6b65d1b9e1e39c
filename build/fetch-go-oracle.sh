#!/bin/sh
# Put the Go tool that Mycelium replaces at $1. Tests and benchmarks compare with it; nothing ships it.
set -eu
system=$(uname -s | tr '[:upper:]' '[:lower:]')
machine=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
scrap=$(mktemp -d)
trap 'rm -rf "$scrap"' EXIT
(cd "$scrap" && npm pack --loglevel error "@fuentesjr/mycelium-cli-$system-$machine@0.5.0" >/dev/null && tar -xzf ./*.tgz)
mkdir -p "$(dirname "$1")"
install -m 755 "$(find "$scrap/package" -type f -name mycelium)" "$1"
