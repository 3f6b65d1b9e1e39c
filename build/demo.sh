#!/bin/sh
# Two agents share a scratch journal through the real binary: demo.sh BINARY
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
export MYCELIUM_MOUNT="$scratch/journal" XDG_CACHE_HOME="$scratch/cache" XDG_CONFIG_HOME="$scratch/config"
unset MYCELIUM_SOCKET

say() {
    printf '\n# %s\n' "$1"
}

# Show a command line, run it as an agent, and stop unless it exits as expected: as AGENT LINE [CODE]
as() {
    printf '%s$ %s\n' "$1" "$2"
    code=0
    MYCELIUM_AGENT_ID=$1 MYCELIUM_SESSION_ID=demo-$1 sh -c "$2" >"$scratch/output" 2>&1 || code=$?
    cat "$scratch/output"
    [ "$code" = 0 ] || echo "(exit $code)"
    [ "$code" = "${3:-0}" ] || exit 1
}

last_version() {
    grep -o 'sha256:[0-9a-f]*' "$scratch/output" | tail -n 1
}

say "One agent keeps a note, and says why."
as planner "echo 'Deploys go out on Fridays.' | mycelium write ops/deploys.md --rationale 'Seen in the release calendar'"
seen=$(last_version)

say "Another finds it, and corrects it."
as builder "mycelium search 'when do we deploy'"
as builder "mycelium edit ops/deploys.md --old Fridays --new Tuesdays --rationale 'A Friday deploy broke the weekend'"

say "The first still holds the old version, so its rewrite is a conflict and the correction is safe."
as planner "echo 'Deploys go out on Fridays, after the tests.' | mycelium write ops/deploys.md --expected-version $seen" 64

say "It reads the note again and builds on what is there."
as planner "mycelium read ops/deploys.md"
as planner "echo 'Run the tests first.' | mycelium append ops/deploys.md"
as planner "mycelium read ops/deploys.md"

say "The log says who changed what, and why."
as planner "mycelium history ops/deploys.md"
as planner "mycelium grep weekend --path _activity"
