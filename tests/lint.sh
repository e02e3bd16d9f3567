#!/usr/bin/env bash
# Runs each language's formatter, linter and type checker, the check for stale built-ins, and the
# audit of dependencies.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
plugins/build.sh --check
tests/audit.sh

tests/fetch-tools.sh shellcheck
target/tools/usr/bin/shellcheck .ci/run {examples,plugins,tests,tests/{languages,machine,page,yarn}}/*.sh \
    examples/deploy/deb/{build.sh,postinst,postrm,prerm}
mvn --batch-mode --quiet --file tests/yarn checkstyle:check
for lint in tests/languages/lint-*.sh tests/page/lint.sh; do
    "$lint"
done

# Last, as it locks the build directory, which tests that start beside this need first.
cargo clippy --workspace --all-targets --locked -- --deny warnings
# Parts of the SDK, and the test guests, exist only for Wasm. The guests' build has the macros ready.
cargo clippy --workspace --exclude gaugebox --exclude support --target wasm32-wasip2 --locked \
    --profile plugin --target-dir target/guests -- --deny warnings
