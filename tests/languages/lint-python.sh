#!/usr/bin/env bash
# Checks the format, lints and types of the Python example, its helper and its probe.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
tools=$PWD/target/lint/python
example=examples/python
sources=("$example"/*.py tests/languages/probe.py)

[[ -x $tools/venv/bin/pip ]] || python3 -m venv "$tools/venv"
PATH=$tools/venv/bin:$PATH
pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 \
    -r "$example/requirements.txt"

# The .wasm holds Python 3.14, whichever Python runs the build.
options=(--isolated --no-cache --line-length 100 --target-version py314)
ruff format --check "${options[@]}" "${sources[@]}"
ruff check "${options[@]}" --select E,F,W,I,B,UP,SIM,RUF --config "src = ['$example']" \
    "${sources[@]}"

rm -rf "$tools/bindings"
componentize-py --quiet -d wit -w plugin bindings "$tools/bindings"
MYPYPATH=$tools/bindings mypy --strict --python-version 3.14 --follow-imports silent \
    --cache-dir "$tools/mypy-cache" "$example"/*.py
