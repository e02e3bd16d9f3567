#!/usr/bin/env bash
# Boots a Debian guest with systemd, cgroup v2 and Docker under QEMU, and runs tests/machine on it.
#
#   tests/machine.sh [FILTER...]          runs the tests, or those that match
#   tests/machine.sh --shell [COMMAND]    gives a root shell in the guest, or runs a command there
#
# Each run starts from the same disk. What is slow to make is kept in target/machine.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=$PWD/target/machine
# The release from which the package must upgrade.
old_commit=918d7f4

step() {
    echo "== $SECONDS s: $1" >&2
}

fail() {
    echo "$1" >&2
    exit 2
}

need() {
    PATH=$PATH:/usr/sbin command -v "$1" > /dev/null || fail "$1 is missing; install $2"
}

in_guest() {
    ssh -F "$cache/ssh.conf" guest "$@"
}

# Boots the disk. Its changes are kept only if the first argument is `off`.
boot() {
    local snapshot=$1 port=$((20000 + RANDOM % 10000))
    while (: < "/dev/tcp/127.0.0.1/$port") 2> /dev/null; do
        port=$((port + 1))
    done
    cat > "$cache/ssh.conf" << EOF
Host guest
    HostName 127.0.0.1
    Port $port
    User root
    IdentityFile "$disk/key"
    IdentitiesOnly yes
    BatchMode yes
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
    ConnectTimeout 20
    ControlMaster auto
    ControlPath "$sockets/ssh"
    ControlPersist yes
EOF
    # An old processor is the quickest to emulate.
    local accelerator=tcg cpu=Nehalem
    if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
        accelerator=kvm cpu=host
    fi
    step "booting with $accelerator"
    # Docker starts no container under AppArmor, whose parser the disk lacks. With random addresses
    # QEMU would translate a program anew each time that it is run.
    local options="root=/dev/vda rw console=ttyS0 quiet apparmor=0 norandmaps mitigations=off"
    # `restrict` lets nothing in or out but the one forwarded port.
    qemu-system-x86_64 -accel "$accelerator" -cpu "$cpu" -m 3072 -smp "${GUEST_CPUS:-2}" -display none \
        -nic "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:$port-:22" \
        -device virtio-rng-pci -serial "file:$cache/console.log" \
        -drive "file=$disk/disk,format=raw,if=virtio,cache=unsafe,snapshot=$snapshot" \
        -kernel "$disk/kernel" -initrd "$disk/initrd" -append "$options" 9>&- &
    qemu=$!
    local deadline=$((SECONDS + 600))
    until in_guest true 2> /dev/null < /dev/null 9>&-; do
        if ((SECONDS > deadline)) || ! kill -0 "$qemu"; then
            fail "the guest did not come up; see $cache/console.log"
        fi
        sleep 1
    done
    in_guest -n 'systemctl is-system-running --wait > /dev/null || systemctl --failed'
}

# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
    if [[ -n ${qemu:-} ]] && kill "$qemu" 2> /dev/null; then
        wait "$qemu" || true
    fi
    rm -rf "$sockets"
}

need qemu-system-x86_64 qemu-system-x86
need ssh openssh-client
need dpkg-shlibdeps dpkg-dev
mkdir -p "$cache/compiled"
exec 9> "$cache/lock"
flock --nonblock 9 || fail "a guest is running; enter it with: ssh -F $cache/ssh.conf guest"
# A socket's path must be short.
sockets="$(mktemp -d)"
trap clean_up EXIT

if [[ ! -x $cache/kubernetes/bin/kubelet ]]; then
    need micromamba "it from conda-forge"
    step "fetching Kubernetes"
    micromamba create --quiet --yes --prefix "$cache/kubernetes" -c conda-forge \
        kubernetes-{node,server,client}=1.34 etcd
fi

disk=$cache/guest
recipe="$(cat tests/machine/{disk,first-boot}.sh | sha256sum)"
if [[ ! -f $disk/recipe || $(< "$disk/recipe") != "$recipe" ]]; then
    need mmdebstrap mmdebstrap
    need mkfs.ext4 e2fsprogs
    need systemctl systemd
    ((EUID == 0)) || fail "making the guest's disk needs root"
    step "making the disk"
    rm -rf "$disk"
    tests/machine/disk.sh "$disk" "$cache/kubernetes/bin/kubelet"
    boot off
    in_guest "$(< tests/machine/first-boot.sh)"
    in_guest -n systemctl --no-block poweroff || true
    wait "$qemu"
    echo "$recipe" > "$disk/recipe"
fi

if [[ ${1:-} != --shell ]]; then
    if [[ ! -f $cache/$old_commit.deb ]]; then
        step "building the package of $old_commit"
        tests/machine/old-package.sh "$old_commit" "$cache/$old_commit.deb"
    fi
    cargo test --workspace --locked --test machine --no-run
fi
if [[ -z ${GAUGEBOX_PROGRAM:-} ]]; then
    step "building gaugebox"
    cargo build --release --locked
fi
package="$(examples/deploy/deb/build.sh --output "$sockets" \
    --binary "${GAUGEBOX_PROGRAM:-target/release/gaugebox}")"

boot on
in_guest 'cat > new.deb' < "$package"
# Under emulation a plugin takes a minute to compile, so the results pass from run to run.
find "$cache/compiled" -type f -mtime +7 -delete
tar -C "$cache" -c compiled | in_guest tar -x

status=0
if [[ ${1:-} == --shell ]]; then
    step "the package is /root/new.deb"
    in_guest "${@:2}" || status=$?
else
    in_guest 'cat > old.deb' < "$cache/$old_commit.deb"
    step testing
    cargo test --workspace --locked --test machine -- --ignored --test-threads=1 --nocapture "$@" 9>&- ||
        status=$?
fi
in_guest -n tar -c compiled | tar -C "$cache" -x
step "done"
exit "$status"
