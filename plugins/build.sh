#!/usr/bin/env bash
# Rebuilds the built-in plugins into host/builtin/, where the host embeds them.
# With --check it builds nothing, and fails if they are stale or over their size budgets.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

target=wasm32-wasip2
plugins=()
for manifest in plugins/builtin/*/plugin.toml; do
    plugins+=("$(basename "$(dirname "$manifest")")")
done
packages=("${plugins[@]/#/--package=}")

# Compilers do not give the same bytes everywhere, so staleness is judged by what went in (sources,
# build settings, dependency versions), recorded beside the hash of what came out.
fingerprint() {
    {
        find wit plugins host/src/model/exposition -type f \( -name '*.rs' -o -name '*.toml' -o -name '*.wit' -o -name '*.sh' \) \
            -not -name tests.rs -not -path '*/tests/*' -print0 | sort -z | xargs -0 sha256sum
        sed -n -E '/^\[profile\.(release|plugin|plugin\.package)\]/,/^$/p' Cargo.toml
        cargo tree --locked --quiet --color never "${packages[@]}" --target "$target" \
            --edges normal --prefix none | cut -d' ' -f1,2 | sort -u
    } | sha256sum | sed 's/-$/sources/'
    (cd host/builtin && sha256sum ./*.wasm ./*.toml)
}

# Every build of a plugin stays in the repository's history, and is in every binary.
check_budgets() {
    local plugin manifest budget bytes status=0
    for plugin in "${plugins[@]}"; do
        manifest=plugins/builtin/$plugin/Cargo.toml
        budget=$(sed -n 's/^size-budget-kb = //p' "$manifest")
        bytes=$(wc -c < "host/builtin/$plugin.wasm")
        if ((bytes > ${budget:-0} * 1000)); then
            echo "$plugin has $bytes bytes, and a budget of ${budget:-0} kB: make it smaller, or" \
                "set size-budget-kb under [package.metadata] in $manifest" >&2
            status=1
        fi
    done
    return "$status"
}

if [[ "${1:-}" == --check ]]; then
    if ! fingerprint | cmp -s - host/builtin/fingerprint; then
        echo "host/builtin/ is stale: run plugins/build.sh and commit the result" >&2
        exit 1
    fi
    check_budgets
    exit
fi

if [[ ! -d "$(rustc --print target-libdir --target "$target")" ]]; then
    rustup target add "$target"
fi

# Panic messages name source files. Keep this machine's paths out of them.
cargo fetch --locked --quiet
flags=("--remap-path-prefix=$PWD=.")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
    flags+=("--remap-path-prefix=$registry=crates")
done
# By default the linker pads each call and address to five bytes.
flags+=(-Clink-arg=--compress-relocations)
# For finding the ends of lines, sixteen bytes at a time.
flags+=(-Ctarget-feature=+simd128)
CARGO_ENCODED_RUSTFLAGS="$(IFS=$'\x1f' && echo "${flags[*]}")" \
    cargo build --locked "${packages[@]}" --target "$target" --profile plugin --target-dir target/builtin

for plugin in "${plugins[@]}"; do
    install -m 644 "target/builtin/$target/plugin/${plugin//-/_}.wasm" "host/builtin/$plugin.wasm"
    install -m 644 "plugins/builtin/$plugin/plugin.toml" "host/builtin/$plugin.toml"
done
fingerprint > host/builtin/fingerprint
check_budgets
