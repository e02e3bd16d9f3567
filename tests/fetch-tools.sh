#!/usr/bin/env bash
# Unpacks Debian's builds of the outside tools that the tests and the benchmark use into
# target/tools. Nothing is installed, and no service is started.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/target/tools"
mkdir -p "$tools"
cd "$tools"

for package in prometheus prometheus-node-exporter; do
    if [[ ! -x "usr/bin/$package" ]]; then
        apt-get download "$package"
        dpkg -x "$package"_*.deb .
        rm "$package"_*.deb
    fi
done
