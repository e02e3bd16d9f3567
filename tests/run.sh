#!/usr/bin/env bash
# Runs every test, after the set-up that they need. Any arguments go to one `cargo test` instead.
set -euo pipefail
cd "$(dirname "$0")/.."

# The end-to-end tests build their own plugins.
for target in wasm32-wasip1 wasm32-wasip2; do
    if [[ ! -d "$(rustc --print target-libdir --target "$target")" ]]; then
        rustup target add "$target"
    fi
done

if ! tests/fetch-tools.sh; then
    echo "Some tools could not be fetched. Tests whose tool is not on the PATH will say that they skip." >&2
fi

# Here their downloads count against no test's patience.
if command -v chromium > /dev/null && command -v npm > /dev/null; then
    tests/page/set-up.sh
fi
if command -v mvn > /dev/null; then
    tests/yarn/cluster.sh --build
fi

# Most tests spend their time waiting for a daemon's next call.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$(($(nproc) * 2))}
suite() {
    cargo test --workspace --locked --no-fail-fast "$@"
}
if (($# > 0)); then
    suite "$@"
    exit
fi

status=0
suite --lib --test parse --test layout --test e2e || status=$?
suite --doc || status=$?
# Hadoop's tests mostly wait for heartbeats, and the compilers take up that time.
suite --test hadoop > target/hadoop.log 2>&1 &
hadoop=$!
suite --test languages || status=$?
wait "$hadoop" || status=$?
cat target/hadoop.log
exit "$status"
