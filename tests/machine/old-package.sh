#!/usr/bin/env bash
# Builds the package of an earlier commit from git history, as the file that the second argument names.
set -euo pipefail
cd "$(dirname "$0")/../.."
commit=$1 package=$2

# The build shares the directory that has the dependencies, so the binary there is set aside.
binary=target/release/gaugebox
work="$(mktemp -d)"
trap 'rm -f "$binary"; [[ ! -e $work/present ]] || mv "$work/present" "$binary"; rm -rf "$work"' EXIT
[[ ! -e $binary ]] || mv "$binary" "$work/present"

git archive "$commit" | tar -x -C "$work"
cargo build --release --locked --manifest-path "$work/Cargo.toml" --target-dir target
built="$("$work/examples/deploy/deb/build.sh" --binary "$binary" --output "$work")"
mv "$built" "$package"
