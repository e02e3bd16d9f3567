#!/usr/bin/env bash
# Unpacks Debian packages into target/tools, where the tests and the benchmark look for programs.
# Nothing is installed, and no service is started.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/target/tools"
mkdir -p "$tools"
cd "$tools"

if (($# == 0)); then
    set -- prometheus prometheus-node-exporter
fi
for package in "$@"; do
    if [[ -x "usr/bin/$package" ]]; then
        continue
    fi
    # A new machine has no package lists yet, and only root can fetch them.
    if ! apt-get -qq download "$package"; then
        apt-get -qq update
        apt-get -qq download "$package"
    fi
    dpkg -x "$package"_*.deb .
    rm "$package"_*.deb
done
