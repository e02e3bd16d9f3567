#!/usr/bin/env bash
# Checks the C examples, their helper, its fake host and the probe. Needs Debian's clang,
# clang-format, clang-tidy and wasi-libc.
set -euo pipefail
cd "$(dirname "$0")/../.."

wasm=(examples/c/{plugin,gaugebox/*}.c examples/plain-c/main.c tests/languages/probes/c/*.c)
native=(examples/c/{*_test,gaugebox/testing/*}.c)
headers=(examples/c/{.,gaugebox,gaugebox/testing}/*.h)
flags=(-std=c17 -D_GNU_SOURCE -Iexamples/c -Wall -Wextra -Wshadow -Werror)
style='{BasedOnStyle: LLVM, IndentWidth: 4, ColumnLimit: 100,
    AllowShortIfStatementsOnASingleLine: WithoutElse, AllowShortLoopsOnASingleLine: true}'
checks=(
    'bugprone-*' 'cert-*' 'clang-analyzer-*' 'misc-*' 'performance-*' 'portability-*'
    # A metric takes a name and a help, and its value is a double.
    -bugprone-easily-swappable-parameters -bugprone-narrowing-conversions
    # Nothing can be done if the log cannot be written.
    -cert-err33-c
    # It asks for C11's Annex K, which wasi-libc lacks.
    -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
)

# Usage: analyze FLAG FILE...
analyze() {
    clang "$1" "${flags[@]}" -fsyntax-only "${@:2}"
    clang-tidy --quiet --checks="$(IFS=,; echo "${checks[*]}")" --warnings-as-errors='*' \
        --header-filter='(gaugebox|internal|testing|fake)\.h$' "${@:2}" \
        -- "$1" "${flags[@]}" -fno-caret-diagnostics
}

clang-format --style="$style" --dry-run --Werror "${wasm[@]}" "${native[@]}" "${headers[@]}"
analyze --target=wasm32-wasi "${wasm[@]}"
analyze --target="$(clang -dumpmachine)" "${native[@]}"
