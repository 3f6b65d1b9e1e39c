#!/bin/sh
# Copy the single file to a folder on PATH: install.sh FILE USER_PATH [PREFIX]
set -eu
file=$1 user_path=$2 prefix=${3-}

is_on_path() {
    case :$user_path: in *:"$1":* | *:"$1"/:*) return 0 ;; esac
    return 1
}

choose_folder() {
    for folder in "$HOME/.local/bin" "$HOME/bin"; do
        is_on_path "$folder" && return
    done
    folder=/usr/local/bin
    { is_on_path "$folder" && [ -w "$folder" ]; } || folder=$HOME/.local/bin
}

case $prefix in
'') choose_folder ;;
\~/*) folder=$HOME/${prefix#??}/bin ;; # only some shells expand the ~ in PREFIX=~/x
/*) folder=${prefix%/}/bin ;;
*) folder=$PWD/${prefix%/}/bin ;;
esac
target=$folder/mycelium

mkdir -p "$folder"
install -m 755 "$file" "$target.part"
if [ -e "$target" ] && ! grep -q '^# Mycelium in one file' "$target"; then
    mv "$target" "$target.previous"
    echo "Kept the other program of that name as $target.previous"
fi
mv -f "$target.part" "$target" # a rename, so that a running agent never meets half a file
echo "Installed $("$target" --version) at $target"

first=$(PATH=$user_path && command -v mycelium) || true
if ! is_on_path "$folder"; then
    echo "That folder is not on your PATH. Add this line to your shell's profile:"
    echo "    export PATH=\"$folder:\$PATH\""
elif ! cmp -s "$first" "$target"; then
    echo "$first comes first on your PATH; remove it, or put $folder before it."
fi
echo "To give Pi its memory, run:"
echo "    mycelium install pi"
