#!/usr/bin/env bash
# Builds the package of an earlier commit from git history, as the file that the second argument names.
set -euo pipefail
cd "$(dirname "$0")/../.."
commit=$1 package=$2

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
git archive "$commit" | tar -x -C "$work"
# In the shared directory most dependencies are built already. The binary there is overwritten, and
# Cargo puts the present one back at its next build.
cargo build --release --locked --manifest-path "$work/Cargo.toml" --target-dir target
built="$("$work/examples/deploy/deb/build.sh" --binary target/release/gaugebox --output "$work")"
mv "$built" "$package"
