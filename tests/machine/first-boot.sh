#!/usr/bin/env bash
# Runs once in the guest, to give Docker and containerd the images that no registry can.
set -euo pipefail

docker import slim.tar debian:bookworm-slim
docker import busybox.tar busybox:test
# This holds a pod's namespaces, as Kubernetes' `pause` does.
docker import --change 'CMD ["sleep", "365d"]' busybox.tar pause:test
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
