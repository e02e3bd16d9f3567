# shellcheck shell=bash
# Sourced, from the repository's root, by the scripts that lint JavaScript. It installs their tools.

tools=$PWD/target/lint/js
mkdir -p "$tools"
# --before also fixes the versions of the tools' dependencies. Move the date when a tool is updated.
npm install --prefix "$tools" --loglevel error --prefer-offline --no-audit --no-fund --save-exact \
    --before 2026-12-27 \
    eslint@10.17.0 @eslint/js@10.0.1 prettier@3.10.3 typescript@7.1.2 \
    oxlint@1.99.0 @types/node@20.19.39
PATH=$tools/node_modules/.bin:$PATH

# Beside the tools, where its import resolves.
cat > "$tools/eslint.config.mjs" <<'END'
import js from "@eslint/js";

export default [js.configs.recommended];
END

check_format() {
    prettier --check --print-width 100 "$@"
}

check_lints() {
    eslint --config "$tools/eslint.config.mjs" --max-warnings 0 "$@"
}

# ESLint's parser for TypeScript does not work with TypeScript 7.
check_typescript_lints() {
    oxlint --deny-warnings "$@"
}

check_types() {
    tsc --project "$1" --checkJs --strict --noEmit --skipLibCheck false
}
