#!/usr/bin/env bash
# Checks the Go examples, their helper and the probe.
set -euo pipefail
cd "$(dirname "$0")/../.."

tools=$PWD/target/tools/linters/bin
[[ -x $tools/staticcheck ]] || GOBIN=$tools go install honnef.co/go/tools/cmd/staticcheck@v0.7.0

unformatted=$(gofmt -s -d examples/go/{*.go,gaugebox} examples/plain-go tests/languages/probe.go) ||
    unformatted=${unformatted:-gofmt failed}
if [[ $unformatted ]]; then
    echo "$unformatted" >&2
    exit 1
fi

# The probe compiles only inside a project.
probe=$(mktemp -d)
trap 'rm -r "$probe"' EXIT
cp -r examples/go/{go.mod,go.sum,bindings,gaugebox} tests/languages/probe.go "$probe"

check() (
    cd "$1"
    shift
    export GOWORK=off GOOS=wasip1 GOARCH=wasm GOFLAGS=-trimpath
    go mod tidy -diff
    go vet "$@"
    "$tools/staticcheck" "$@"
)
check examples/go . ./gaugebox
check examples/plain-go .
check "$probe" .
