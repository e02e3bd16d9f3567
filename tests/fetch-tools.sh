#!/usr/bin/env bash
# Puts Debian packages, schemathesis from PyPI, oras and cosign from conda-forge, and a build of
# tests/otlp into target/tools, where the tests and the benchmark look for programs. Nothing is
# installed elsewhere, and no service is started.
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
tools=$repository/target/tools
mkdir -p "$tools/usr/bin"
cd "$tools"

if (($# == 0)); then
    set -- prometheus prometheus-node-exporter victoria-metrics docker-registry schemathesis oras cosign \
        nginx redis-server redis-tools libjemalloc2 liblzf1 \
        krb5-kdc krb5-admin-server libkdb5-10 libkadm5srv-mit12 libgssrpc4 libverto1 libverto-libev1 \
        libev4 libfaketime logrotate libpopt0 wrk libluajit-5.1-2 tinyproxy-bin otlp-receiver
fi
for package in "$@"; do
    if [[ $package == otlp-receiver ]]; then
        # Go builds it again only if its source has changed.
        GOWORK=off go -C "$repository/tests/otlp" build -trimpath -buildvcs=false \
            -o "$tools/usr/bin/$package"
        continue
    fi
    if [[ -x usr/bin/$package || -d usr/share/doc/$package ]]; then
        continue
    fi
    if [[ $package == schemathesis ]]; then
        python3 -m venv schemathesis
        schemathesis/bin/pip install --quiet --disable-pip-version-check schemathesis==4.32.5
        ln -sfr schemathesis/bin/schemathesis usr/bin
        continue
    fi
    if [[ $package == oras || $package == cosign ]]; then
        # Debian has neither, so they need micromamba, unless they are on the PATH.
        if ! command -v "$package" > /dev/null; then
            micromamba create --quiet --yes --prefix "$tools/$package" -c conda-forge "${package/cosign/cosign=3}"
            ln -sfr "$package/bin/$package" usr/bin
        fi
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
