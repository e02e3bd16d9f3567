#!/usr/bin/env bash
# Installs the library that drives Chromium into target/page. It downloads no browser.
set -euo pipefail

tools="$(cd "$(dirname "$0")/../.." && pwd)/target/page"
mkdir -p "$tools"
npm install --prefix "$tools" --loglevel error --prefer-offline --no-audit --no-fund --save-exact \
    playwright-core@1.64.1
