#!/usr/bin/env bash
# Runs once in the guest, to give Docker and containerd the images that no registry can.
set -euo pipefail

# Unlike Docker, containerd gives a container no PATH of its own accord.
import() {
    docker import --change 'ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin' "$@"
}

import slim.tar debian:bookworm-slim
import busybox.tar busybox:test
# This holds a pod's namespaces, as Kubernetes' `pause` does.
import --change 'CMD ["sleep", "365d"]' busybox.tar pause:test
rm slim.tar busybox.tar

cat > /etc/containerd/config.toml << 'EOF'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:test"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
EOF
docker save busybox:test pause:test | ctr --namespace k8s.io images import -
