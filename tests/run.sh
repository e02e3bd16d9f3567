#!/usr/bin/env bash
# Runs every test, after the set-up that they need. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

# The end-to-end tests build their own plugins.
if [[ ! -d "$(rustc --print target-libdir --target wasm32-wasip2)" ]]; then
    rustup target add wasm32-wasip2
fi

if ! tests/fetch-tools.sh; then
    echo "Debian's tools could not be fetched. Tests whose tool is not on the PATH will say that they skip." >&2
fi

# Here its downloads count against no test's patience.
if command -v mvn > /dev/null; then
    tests/yarn/cluster.sh --build
fi

cargo test --workspace --locked --no-fail-fast "$@"
