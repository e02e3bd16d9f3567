#!/usr/bin/env bash
# Puts Debian packages, and schemathesis from PyPI, into target/tools, where the tests and the
# benchmark look for programs. Nothing is installed elsewhere, and no service is started.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/target/tools"
mkdir -p "$tools"
cd "$tools"

if (($# == 0)); then
    set -- prometheus prometheus-node-exporter victoria-metrics schemathesis
fi
for package in "$@"; do
    if [[ -x usr/bin/$package || -d usr/share/doc/$package ]]; then
        continue
    fi
    if [[ $package == schemathesis ]]; then
        python3 -m venv schemathesis
        schemathesis/bin/pip install --quiet --disable-pip-version-check schemathesis==4.32.5
        mkdir -p usr/bin
        ln -sfr schemathesis/bin/schemathesis usr/bin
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
