#!/usr/bin/env bash
# Makes the guest's disk, kernel and initrd in a directory, and the key that logs in to it. The
# second argument is the kubelet to put on the disk.
set -euo pipefail
output=$1 kubelet=$2

# shellcheck disable=SC2016 # apt expands these.
mirror="$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)"
if [[ -z $mirror ]]; then
    echo "apt knows no Debian mirror; run apt-get update on Debian" >&2
    exit 2
fi
bootstrap() {
    mmdebstrap --quiet --variant=apt --aptopt='Acquire::Check-Valid-Until "false"' \
        --dpkgopt='path-exclude=/usr/share/locale/*' --include="$1" bookworm "$2" "$mirror"
    # With no sources, `apt-get update` succeeds off the network.
    : > "$2/etc/apt/sources.list"
}

work="$(mktemp -d)"
trap 'rm -rf --one-file-system "$work"' EXIT
root=$work/root

packages=systemd,systemd-sysv,udev,dbus,linux-image-cloud-amd64,tiny-initramfs,openssh-server
packages+=,docker.io,busybox-static,prometheus-node-exporter,curl,adduser,procps,iproute2
bootstrap "$packages" "$root"
# This stands in for Docker Hub's debian:bookworm-slim, and has what the Dockerfile installs.
bootstrap ca-certificates,libgssapi-krb5-2 "$work/slim"
# Under emulation each megabyte of an image costs a second.
tar -C "$work/slim" -cf "$root/root/slim.tar" --exclude={'*perl*',gconv,doc,man,'./usr/sbin/*'} \
    --exclude='./var/lib/dpkg/info/*.'{md5sums,symbols,templates} .

mkdir -p "$work"/busybox/{bin,tmp}
cp "$root/bin/busybox" "$work/busybox/bin"
for applet in cat dd sh sleep; do
    ln -s busybox "$work/busybox/bin/$applet"
done
tar -C "$work/busybox" -cf "$root/root/busybox.tar" .

install "$kubelet" "$root/usr/local/bin/kubelet"
echo guest > "$root/etc/hostname"
printf '127.0.0.1 localhost guest\n::1 localhost\n' > "$root/etc/hosts"
: > "$root/etc/resolv.conf"
echo '/dev/vda / ext4 defaults 0 0' > "$root/etc/fstab"
printf '[Match]\nName=e*\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2\n' \
    > "$root/etc/systemd/network/wired.network"
# Without PAM, a command starts no login session, which would cost more than most commands.
printf 'UsePAM no\nGatewayPorts clientspecified\n' > "$root/etc/ssh/sshd_config.d/tests.conf"
systemctl --quiet --root="$root" enable systemd-networkd
systemctl --quiet --root="$root" disable prometheus-node-exporter
systemctl --quiet --root="$root" mask systemd-networkd-wait-online serial-getty@ttyS0 getty-static \
    apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer fstrim.timer

mkdir -p "$output"
ssh-keygen -q -t ed25519 -N '' -C '' -f "$output/key"
install -D -m 600 "$output/key.pub" "$root/root/.ssh/authorized_keys"
cp "$root"/boot/vmlinuz-* "$output/kernel"
# Left to itself, the initrd would have the drivers of the machine that made it.
chroot "$root" mktirfs -o /initrd -m no -M no --include-modules=virtio_pci,virtio_blk "$(ls "$root/lib/modules")"
mv "$root/initrd" "$output"
mkfs.ext4 -q -d "$root" "$output/disk" 8G
