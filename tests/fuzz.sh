#!/usr/bin/env bash
# Fuzzes the parser of Prometheus text with libFuzzer, for so many seconds (600 by default).
set -euo pipefail
cd "$(dirname "$0")/.."

# With a target named, build scripts are not instrumented.
target=$(rustc --print host-tuple)
RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Copt-level=2 -Cdebug-assertions" \
    cargo build --locked --package exposition --example fuzz --target "$target" --target-dir target/fuzz

mkdir -p target/fuzz/corpus
exec "target/fuzz/$target/debug/examples/fuzz" target/fuzz/corpus -artifact_prefix=target/fuzz/ \
    -dict=plugins/lib/exposition/tests/fuzz.dict -max_total_time="${1:-600}" -timeout=10
