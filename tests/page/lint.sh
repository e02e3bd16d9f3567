#!/usr/bin/env bash
# Checks the format and lints of the status page and its tests, and the types of the page.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=tests/languages/js-tools.sh
source tests/languages/js-tools.sh
page=host/src/export/http/page

check_format "$page" tests/page/*.mjs
# The type checker knows the browser's names, and so finds those that are undefined.
check_lints --rule 'no-undef: off' "$page"/*.mjs
check_types "$page/jsconfig.json"
check_lints --global process,URL,document,getSelection,getComputedStyle,sessionStorage,Event \
    --global localStorage,performance,setInterval,clearInterval tests/page/*.mjs
