#!/usr/bin/env bash
# The checks to run after each change: format, clippy, the unit tests and the core end-to-end tests.
# It needs Rust alone. tests/run.sh is the whole.
set -euo pipefail
cd "$(dirname "$0")/.."

core=(commands compatibility events files http life manifests merging network plugin_directory
    programs query recordings refusals reload search state swaps)

cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- --deny warnings
rustup --quiet target add wasm32-wasip1 wasm32-wasip2

# Most tests spend their time waiting for a daemon's next call.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) * 3))}
cargo test --workspace --locked --test e2e --test layout --test parse --lib --no-run
cargo test --workspace --locked --test layout --test parse --lib --quiet

# libtest's filters match anywhere in a name, so the tests are named in full.
modules=$(IFS='|' && echo "${core[*]}")
mapfile -t tests < <(cargo test --workspace --locked --quiet --test e2e -- --list |
    sed -n -E "s/^(($modules)::.*): test$/\1/p")
cargo test --workspace --locked --quiet --test e2e -- --exact "${tests[@]}"
