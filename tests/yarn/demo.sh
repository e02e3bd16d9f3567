#!/usr/bin/env bash
# Runs a YARN cluster on loopback with gaugebox attached, and keeps containers coming and going,
# until Ctrl-C. Arguments go to the cluster, such as --capacity or --ha.
# GAUGEBOX names a binary to use instead of building one, and LISTEN its address.
set -euo pipefail
repository="$(cd "$(dirname "$0")/../.." && pwd)"
listen="${LISTEN:-127.0.0.1:9780}"

if [[ -z "${GAUGEBOX:-}" ]]; then
    cargo build --release --manifest-path "$repository/Cargo.toml" --target-dir "$repository/target"
    GAUGEBOX="$repository/target/release/gaugebox"
fi
gaugebox="$(realpath "$(command -v "$GAUGEBOX")")"
"$repository/tests/yarn/cluster.sh" --build

directory="$(mktemp -d)"
cd "$directory"
clean_up() {
    jobs -p | xargs -r kill 2> /dev/null || true
    wait
    rm -rf "$directory"
}
trap clean_up EXIT
trap exit INT TERM

echo "Starting YARN. Its log is $directory/yarn.log" >&2
coproc yarn { exec "$repository/tests/yarn/cluster.sh" "$@" 2> yarn.log; }
exec 3<&"${yarn[0]}" 4>&"${yarn[1]}"
await_reply() {
    if ! IFS=$'\t' read -r -a reply <&3; then
        tail -n 20 yarn.log >&2
        exit 1
    fi
}
await_reply

managers="[\"${reply[0]// /\", \"}\"]"
cat > gaugebox.toml <<END
defaults.interval = "2s"

[sources]
fs-perf.config.urls = $managers
cluster-utilization.config.urls = $managers
# This cluster's /jmx caches for less time than Hadoop's default.
cluster-rate.config = { urls = $managers, cache-period = "1s" }
localization.config.urls = ["${reply[1]}"]
hadoop-jmx.config.urls = $managers
container-usage.config.yarn-local-dirs = ["${reply[2]}"]
END
"$gaugebox" run --listen "$listen" --data-dir data 3<&- 4>&- &
agent=$!
echo "YARN is at ${reply[0]}. Try: curl 'http://$listen/metrics?metric=yarn_*'" >&2

previous=
while kill -0 "$agent" 2> /dev/null; do
    echo launch >&4
    await_reply
    latest="${reply[0]}"
    sleep 5 &
    wait $!
    if [[ -n "$previous" ]]; then
        echo "stop $previous" >&4
        await_reply
    fi
    previous="$latest"
done
wait "$agent"
