#!/usr/bin/env bash
# Runs the commands of docs/writing-plugins.md for each language, in an empty folder, with the
# `gaugebox` that is on the PATH. Only the language and the port are changed.
set -euo pipefail
guide=$(cd "$(dirname "$0")/.." && pwd)/docs/writing-plugins.md
# shellcheck disable=SC2016 # The backticks are Markdown's.
commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$guide")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_DATA_HOME=$scratch/data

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

for language in rust go python js c; do
    log=$scratch/$language.log served=$scratch/$language.served
    # What a shell or a glob would take for its own.
    mkdir "$scratch/$language [a b]"
    (
        trap 'jobs -p | xargs --no-run-if-empty kill; wait' EXIT
        cd "$scratch/$language [a b]"
        eval "${commands/--lang go/--lang $language}"
    )
    grep -qx 'errors_matches_total{path=".*/errors/sample.log"} 2' "$served"
done
echo "the guide works in every language"
