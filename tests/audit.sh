#!/usr/bin/env bash
# Checks the dependencies' licences and sources against deny.toml, and then for advisories.
set -euo pipefail
cd "$(dirname "$0")/.."

PATH=$PATH:$PWD/target/tools/linters/bin
if ! command -v cargo-deny > /dev/null; then
    echo "SKIPPED the audit: it needs cargo-deny; see docs/development.md" >&2
    [[ -z ${CI:-} ]]
    exit
fi

cargo deny --workspace --locked check --hide-inclusion-graph bans licenses sources
# The database is a git repository, which a machine with only a package mirror cannot reach.
if timeout 60 cargo deny --log-level off fetch db > /dev/null 2>&1; then
    cargo deny --workspace --locked check --disable-fetch advisories
else
    echo "SKIPPED the check for advisories: their database cannot be fetched" >&2
fi
