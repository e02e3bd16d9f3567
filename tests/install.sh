#!/usr/bin/env bash
# Installs the last commit from its git URL and from its .crate, with no Wasm target to be had, and
# has each binary serve this machine's metrics from outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD

scratch=$(mktemp -d)
daemon=
trap '[[ -z $daemon ]] || kill "$daemon"; rm -rf "$scratch"' EXIT

cat > "$scratch/no-wasm" <<'WRAPPER'
#!/bin/sh
case "$*" in *--target?wasm*) echo "installing must need no Wasm target" >&2; exit 1 ;; esac
exec "$@"
WRAPPER
chmod +x "$scratch/no-wasm"

# Debug builds in the tests' own directory and profile, as two release builds would take a quarter
# of an hour. A packaged crate has no profile of its own.
sed -n '/^\[profile.dev\]/,$p' Cargo.toml > "$scratch/profile.toml"

install_and_run() {
    local home="$scratch/$1" url=
    shift
    mkdir "$home"
    cd "$home"
    # The binary goes elsewhere, as tests may be running the one in target/.
    CARGO_BUILD_BUILD_DIR="$checkout/target" RUSTC_WRAPPER="$scratch/no-wasm" \
        cargo install --quiet --locked --debug --root "$home" --target-dir "$home/target" \
        --config "$scratch/profile.toml" --config profile.dev.debug=false "$@"

    bin/gaugebox run --listen 127.0.0.1:0 --data-dir data 2> log &
    daemon=$!
    for _ in {1..1200}; do
        url=$(grep -so 'http://127.0.0.1:[0-9]*' log) && curl -fs --noproxy '*' "$url/readyz" > /dev/null && break
        sleep 0.2
    done
    curl -fsS --noproxy '*' "$url/metrics" > metrics || { cat log; exit 1; }
    grep -x "node_memory_MemTotal_bytes $(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024))" metrics
    grep -x 'gaugebox_source_up{source="container-usage"} 1' metrics
    kill "$daemon"
    wait "$daemon"
    daemon=
}

cargo package --quiet --locked --no-verify --package gaugebox --target-dir "$scratch"
tar -xzf "$scratch"/package/gaugebox-*.crate -C "$scratch" --transform 's|^[^/]*|unpacked|'

install_and_run from-git --git "file://$checkout" --rev "$(git rev-parse HEAD)"
install_and_run from-crate --path "$scratch/unpacked"
echo "both installs serve metrics"
