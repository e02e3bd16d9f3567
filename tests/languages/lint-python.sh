#!/usr/bin/env bash
# Checks the format, lints and types of the Python example, its helper and its probe.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
tools=$PWD/target/lint/python
example=examples/python
probe=tests/languages/probes/python
sources=("$example"/*.py "$example/gaugebox" "$probe")

[[ -x $tools/venv/bin/pip ]] || python3 -m venv "$tools/venv"
PATH=$tools/venv/bin:$PATH
# The probe's packages give the types of the libraries that the helper adapts.
pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 \
    -r "$example/gaugebox/build-requirements.txt" -r "$probe/requirements.txt"

# The .wasm holds Python 3.14, but unit tests run on the machine's, which may be as old as 3.10.
options=(--isolated --no-cache --line-length 100 --target-version py310)
ruff format --check "${options[@]}" "${sources[@]}"
ruff check "${options[@]}" --select E,F,W,I,B,UP,SIM,RUF --config "src = ['$example']" \
    "${sources[@]}"

rm -rf "$tools/bindings"
componentize-py --quiet -d wit -d wit/system -w gaugebox:system/system-event-plugin@1.0.0 \
    bindings "$tools/bindings"
MYPYPATH=$tools/bindings mypy --strict --python-version 3.14 --follow-imports silent \
    --cache-dir "$tools/mypy-cache" "$example"/*.py "$example/gaugebox"
