#!/bin/sh
# Mycelium in one file: this script, then a gzipped tar of the program, which is unpacked once into a private cache.
# Later runs start no process before the exec. Names begin with _my so as to overwrite nothing in the environment.
# shellcheck disable=SC3067 # test -O is not in POSIX, but dash, ash, bash, ksh and zsh all have it
# shellcheck disable=SC2030,SC2031 # PATH changes in subshells only, so that the program gets the caller's
_my_build='@BUILD@'
case $0 in
/*) MYCELIUM_LAUNCHER=$0 ;;
*) MYCELIUM_LAUNCHER=$PWD/${0#./} ;;
esac
export MYCELIUM_LAUNCHER

# Run the build in $_my_cache, if it is there. The marker's date tells other builds that this one is still wanted.
_my_run() {
    [ -O "$_my_cache" ] && [ -x "$_my_cache/$_my_build/mycelium" ] || return
    true 2>/dev/null >|"$_my_cache/$_my_build/in-use"
    exec "$_my_cache/$_my_build/mycelium" "$@"
}

_my_unpack() (
    PATH=/usr/bin:/bin${PATH:+:$PATH}
    unset TAR_OPTIONS GZIP
    umask 077
    mkdir -p "$_my_cache" && [ -O "$_my_cache" ] && scrap=$(mktemp -d "$_my_cache/scrap.XXXXXXXX") || exit
    trap 'rm -rf "$scrap"' EXIT
    trap 'exit 1' HUP INT TERM
    tail -c '+@OFFSET@' "$MYCELIUM_LAUNCHER" | (cd "$scrap" && tar -xzmof -) || exit
    [ -x "$scrap/$_my_build/mycelium" ] || { echo "programs cannot run from there" && exit 1; }
    [ -x "$_my_cache/$_my_build/mycelium" ] && exit
    printf %s "$MYCELIUM_LAUNCHER" >"$scrap/$_my_build/launcher" || exit
    # Flushed before it gets its name, or a power cut could leave a build of empty files.
    sync -f "$scrap" 2>/dev/null || sync
    if [ -d "$_my_cache/$_my_build" ] && [ ! -x "$_my_cache/$_my_build/mycelium" ]; then
        mv "$_my_cache/$_my_build" "$scrap/damaged"
    fi
    # One rename, which fails harmlessly if another first run got there sooner.
    mv "$scrap/$_my_build" "$_my_cache/" || [ -x "$_my_cache/$_my_build/mycelium" ]
)

_my_unpack_and_run() {
    _my_cause=$(_my_unpack 2>&1 </dev/null) || return
    export _MYCELIUM_UNPACKED=1
    _my_run "$@"
}

# Anyone can make a folder in /tmp, so ours counts only if it is no link, is ours, and is closed to others.
_my_make_private() (
    PATH=/usr/bin:/bin${PATH:+:$PATH}
    [ -d "$_my_cache" ] || mkdir -m 700 "$_my_cache" 2>/dev/null
    [ -O "$_my_cache" ] && [ -n "$(find "$_my_cache" -prune -type d -perm 700)" ]
)

case ${XDG_CACHE_HOME-} in
/*) _my_home=$XDG_CACHE_HOME _my_cache=$XDG_CACHE_HOME/mycelium/builds ;;
*) _my_home=${HOME-} _my_cache=${HOME-}/.cache/mycelium/builds ;;
esac
_my_run "$@"
# Under sudo the home may be another user's, who could not remove what we left there.
if [ -n "$_my_home" ] && { [ -O "$_my_home" ] || [ ! -e "$_my_home" ]; }; then
    _my_usual=$_my_cache
else
    _my_usual=
fi

_my_spare=${TMPDIR:-/tmp}/mycelium-builds-$(PATH=/usr/bin:/bin${PATH:+:$PATH} && id -u)
_my_cache=$_my_spare
[ -d "$_my_cache/$_my_build" ] && _my_make_private && _my_run "$@"

_my_cache=$_my_usual
[ -n "$_my_cache" ] && _my_unpack_and_run "$@"

_my_cache=$_my_spare
if _my_make_private; then
    _my_unpack_and_run "$@"
else
    _my_cause="it is not a private folder of yours"
fi
_my_cause=${_my_cause#"
"}
printf 'mycelium: cannot unpack into %s: %s; %s\n' "$_my_cache" "${_my_cause%%"
"*}" "set XDG_CACHE_HOME to a folder of yours with room for 100 MB, or copy this file again if it is damaged" >&2
exit 1
