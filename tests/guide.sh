#!/usr/bin/env bash
# Usage: guide.sh GAUGEBOX LANGUAGE NAME
#
# Runs the commands of docs/writing-plugins.md, and leaves the project below the working directory.
# Only the language, the plugin's name and the port are changed. tests/languages calls it.
set -euo pipefail
program=$1 language=$2 name=$3
prefix=${name//-/_}_
log=$PWD/guide.log served=$PWD/guide.served

# shellcheck disable=SC2016 # The backticks are Markdown's.
commands=$(sed -n '/^```sh$/,/^```$/{/^```/!p}' "$(dirname "$0")/../docs/writing-plugins.md" |
    sed "s/--lang go/--lang $language/; s/errors_/$prefix/g; s/errors/$name/g")

gaugebox() {
    if [[ $1 == run ]]; then
        exec "$program" "$@" --listen 127.0.0.1:0 2> "$log"
    fi
    "$program" "$@"
}

curl() {
    local url=
    for _ in {1..600}; do
        url=$(grep -som1 'http://127.0.0.1:[0-9]*' "$log") && break
        sleep 0.2
    done
    command curl --no-progress-meter --noproxy '*' "${@/http:\/\/127.0.0.1:9780/$url}" | tee "$served"
}

# A shell or a glob would take this name's characters for its own.
mkdir "work [a b]"
cd "work [a b]"
trap 'jobs -p | xargs --no-run-if-empty kill; wait' EXIT
eval "$commands"
grep -qx "${prefix}matches_total{path=\".*/$name/sample.log\"} 2" "$served"
