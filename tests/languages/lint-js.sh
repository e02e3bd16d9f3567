#!/usr/bin/env bash
# Checks the format, lints and types of the JavaScript helper, its two examples and its probe.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tests/languages/js-tools.sh
helper=examples/js/gaugebox
folders=(examples/js examples/nginx tests/languages/probes/js)
files() {
    find "${folders[@]}" -name node_modules -prune -o -name "$1" -print
}
mapfile -t scripts < <(files '*.js')
mapfile -t others < <(files '*.ts' && files '*.json')

# The helper's own packages hold types that it needs.
make --silent -C examples/js gaugebox/node_modules/.installed

# The engine and the build script each see globals that a plugin does not.
cat > "$tools/engine.json" <<END
{
  "extends": "$PWD/examples/js/jsconfig.json",
  "include": ["$PWD/$helper/engine"],
  "exclude": []
}
END
cat > "$tools/build.json" <<END
{
  "extends": "$PWD/examples/js/jsconfig.json",
  "compilerOptions": { "types": ["node"] },
  "files": ["$PWD/$helper/build.js"]
}
END

check_format "${scripts[@]}" "${others[@]}"
check_lints --global AbortController,DOMException,Headers,URL,URLSearchParams,fetch,performance \
    --global TextDecoder,TextEncoder,atob,btoa,buildFacts,console \
    --global clearTimeout,queueMicrotask,setTimeout "${scripts[@]}"
check_typescript_lints examples/nginx/*.ts "$helper"/*.ts "$helper"/engine/*.ts
for project in examples/{js/js,nginx/ts}config.json "$tools"/{engine,build}.json; do
    check_types "$project"
done
