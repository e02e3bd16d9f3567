#!/usr/bin/env bash
# Checks the format, lints and types of the JavaScript example, its helper and its probe.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
tools=$PWD/target/lint/js
example=examples/js
sources=("$example"/*.js tests/languages/probe.js)

mkdir -p "$tools"
npm install --prefix "$tools" --loglevel error --prefer-offline --no-audit --no-fund --save-exact \
    eslint@10.17.0 @eslint/js@10.0.1 prettier@3.10.3 typescript@7.1.2
PATH=$tools/node_modules/.bin:$PATH

# Beside the tools, where its import resolves.
cat > "$tools/eslint.config.mjs" <<'END'
import js from "@eslint/js";

const globals = { console: false, TextDecoder: false, TextEncoder: false, atob: false };
export default [js.configs.recommended, { languageOptions: { globals } }];
END

prettier --check --print-width 100 "${sources[@]}" "$example"/*.{json,ts}
eslint --config "$tools/eslint.config.mjs" --max-warnings 0 "${sources[@]}"
tsc --project "$example/jsconfig.json" --checkJs --strict --noEmit --skipLibCheck false
