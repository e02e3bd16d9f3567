#!/usr/bin/env bash
# Checks the C examples, their helper and the probe. Needs Debian's clang, clang-format, clang-tidy
# and wasi-libc.
set -euo pipefail
cd "$(dirname "$0")/../.."

sources=(examples/c/*.c examples/plain-c/main.c tests/languages/probe.c)
flags=(--target=wasm32-wasi -std=c17 -D_GNU_SOURCE -Iexamples/c -Wall -Wextra -Wshadow -Werror)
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

clang-format --style="$style" --dry-run --Werror "${sources[@]}" examples/c/*.h
clang "${flags[@]}" -fsyntax-only "${sources[@]}"
clang-tidy --quiet --checks="$(IFS=,; echo "${checks[*]}")" --warnings-as-errors='*' \
    --header-filter='gaugebox\.h$' "${sources[@]}" -- "${flags[@]}" -fno-caret-diagnostics
