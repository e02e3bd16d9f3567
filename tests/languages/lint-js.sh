#!/usr/bin/env bash
# Checks the format, lints and types of the JavaScript example, its helper and its probe.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tests/languages/js-tools.sh
example=examples/js
sources=("$example"/*.js tests/languages/probe.js)

check_format "${sources[@]}" "$example"/*.{json,ts}
check_lints --global console,TextDecoder,TextEncoder,atob "${sources[@]}"
check_types "$example/jsconfig.json"
