#!/usr/bin/env bash
# Runs the commands of docs/writing-plugins.md for each language, in an empty folder, with the
# `gaugebox` that is on the PATH. Only the language and the port are changed.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
guide=$checkout/docs/writing-plugins.md
# shellcheck disable=SC2016 # The backticks are Markdown's.
commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$guide")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# tests/languages builds the same crates there.
export CARGO_BUILD_BUILD_DIR=$checkout/target/projects

gaugebox() {
    if [[ $1 == run ]]; then
        exec gaugebox "$@" --listen 127.0.0.1:0 2> "$log"
    fi
    command gaugebox "$@"
}

curl() {
    local url=
    for _ in {1..600}; do
        url=$(grep -som1 'http://127.0.0.1:[0-9]*' "$log") && break
        sleep 0.2
    done
    command curl --no-progress-meter --noproxy '*' "${@/http:\/\/127.0.0.1:9780/$url}" | tee "$served"
}

follow_in() {
    local language=$1
    log=$scratch/$language.log served=$scratch/$language.served
    export XDG_DATA_HOME=$scratch/$language.data
    # What a shell or a glob would take for its own.
    mkdir "$scratch/$language [a b]"
    cd "$scratch/$language [a b]"
    trap 'jobs -p | xargs --no-run-if-empty kill; wait' EXIT
    eval "${commands/--lang go/--lang $language}"
    grep -qx 'errors_matches_total{path=".*/errors/sample.log"} 2' "$served"
}

# All at once, as most of the toolchains use one core.
declare -A followers
for language in rust go python js c; do
    follow_in "$language" > "$scratch/$language.output" 2>&1 &
    followers[$language]=$!
done
failed=()
for language in "${!followers[@]}"; do
    wait "${followers[$language]}" || failed+=("$language")
    cat "$scratch/$language.output"
done
if ((${#failed[@]} > 0)); then
    echo "the guide fails in: ${failed[*]}" >&2
    exit 1
fi
echo "the guide works in every language"
