#!/usr/bin/env bash
# Checks the Go examples, their helper, the probe and the OTLP receiver, and runs their unit tests.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=$PWD/target/tools/linters/bin
[[ -x $tools/staticcheck ]] || GOBIN=$tools go install honnef.co/go/tools/cmd/staticcheck@v0.7.0

mapfile -t sources < <(find examples/{go,redis,plain-go} tests/languages/probes/go tests/otlp \
    -name bindings -prune -o -name '*.go' -print)
unformatted=$(gofmt -s -d "${sources[@]}") || unformatted=${unformatted:-gofmt failed}
# gofmt does not wrap lines. A tab counts as four columns.
unformatted+=$(awk '{ gsub(/\t/, "    ") } length > 100 { print FILENAME ":" FNR ": too long" }' \
    "${sources[@]}")
if [[ $unformatted ]]; then
    echo "$unformatted" >&2
    exit 1
fi

# The probe compiles only inside a project.
probe=$(mktemp -d)
trap 'rm -r "$probe"' EXIT
cp -r examples/go/{go.mod,go.sum,bindings,gaugebox} tests/languages/probes/go/. "$probe"

export GOWORK=off GOFLAGS=-trimpath

check() (
    cd "$1"
    shift
    go mod tidy -diff
    go vet "$@"
    "$tools/staticcheck" "$@"
)
GOOS=wasip1 GOARCH=wasm check examples/go ./gaugebox
GOOS=wasip1 GOARCH=wasm check examples/plain-go .
# The fake host is native only, and so is whatever has unit tests.
check examples/go . ./gaugebox/...
for project in examples/redis "$probe" tests/otlp; do
    check "$project" .
done
for project in examples/{go,redis} "$probe"; do
    go -C "$project" test .
done
