#!/usr/bin/env bash
# Runs a YARN cluster in the working directory, building it first if need be. Main.java describes
# the arguments, and the commands on standard input. Any -D options before them are Java's. With
# --build it only builds.
set -euo pipefail

project="$(cd "$(dirname "$0")" && pwd)"
built="$project/../../target/yarn"
mkdir -p "$built"

(
    flock 9
    if [[ ! -f "$built/stamp" || -n "$(find "$project"/{pom.xml,src} -newer "$built/stamp")" ]]; then
        mvn --batch-mode --quiet --file "$project" compile dependency:build-classpath >&2
        touch "$built/stamp"
    fi
) 9> "$built/lock"
if [[ "${1:-}" == --build ]]; then
    exit 0
fi

properties=()
while [[ "${1:-}" == -D* ]]; do
    properties+=("$1")
    shift
done

# Hadoop looks up this machine's name. With a hosts file of its own, Java asks no name server.
echo "127.0.0.1 localhost $(uname -n)" > hosts
exec java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
    --add-opens=java.base/java.lang=ALL-UNNAMED \
    -Djdk.net.hosts.file="$PWD/hosts" -Djava.net.preferIPv4Stack=true \
    -Djava.io.tmpdir="$PWD" -Dtest.build.data="$PWD" "${properties[@]}" \
    -cp "$built/classes:$(cat "$built/classpath")" gaugebox.Main "$@"
