#!/usr/bin/env bash
# Builds a Debian package for this machine's architecture and C library, and prints its path.
set -euo pipefail
umask 022

usage="usage: $0 [--binary FILE] [--revision N] [--output DIR]"
here="$(cd "$(dirname "$0")" && pwd)"
repository="$(cd "$here/../../.." && pwd)"
binary="" revision=1 output="$repository/target/deb"
maintainer="${DEBFULLNAME:-The gaugebox project} <${DEBEMAIL:-nobody@gaugebox.invalid}>"

fail() {
    echo "$1" >&2
    exit 2
}

while (($# > 0)); do
    (($# > 1)) || fail "$usage"
    case "$1" in
        --binary) binary="$2" ;;
        --revision) revision="$2" ;;
        --output) output="$2" ;;
        *) fail "$usage" ;;
    esac
    shift 2
done
[[ "$revision" =~ ^[0-9][0-9A-Za-z.+~]*$ ]] ||
    fail "'$revision' is no Debian revision; give one such as 2 or 1+site3"
command -v dpkg-shlibdeps > /dev/null || fail "dpkg-shlibdeps is missing; install dpkg-dev"

if [[ -z "$binary" ]]; then
    (cd "$repository" && cargo build --release --locked --target-dir target)
    binary="$repository/target/release/gaugebox"
fi
[[ -f "$binary" ]] || fail "$binary is not a file; give --binary a built gaugebox"

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
# dpkg-shlibdeps expects the layout of a source package.
tree="$work/debian/gaugebox"
doc="$tree/usr/share/doc/gaugebox"

install -D --strip "$binary" "$work/gaugebox" || fail "$binary is no program for this machine"
[[ "$("$work/gaugebox" --version)" =~ ^gaugebox\ (.+)$ ]] ||
    fail "$binary is not gaugebox; give --binary a built gaugebox"
# To dpkg, it is a tilde that puts 1.0.0-rc1 before 1.0.0.
version="${BASH_REMATCH[1]//-/\~}-$revision"
architecture="$(dpkg --print-architecture)"

add() {
    install -D --mode=644 "$1" "$tree/$2"
}

add_completions() {
    "$work/gaugebox" completions "$1" > "$work/completions"
    add "$work/completions" "usr/share/$2"
}

install -D "$work/gaugebox" "$tree/usr/bin/gaugebox"
add "$here/../systemd/gaugebox.service" usr/lib/systemd/system/gaugebox.service
add "$here/../systemd/gaugebox.toml" etc/gaugebox/gaugebox.toml
mkdir "$tree"/etc/gaugebox/{conf.d,plugins.d}
add_completions bash bash-completion/completions/gaugebox
add_completions zsh zsh/vendor-completions/_gaugebox
add_completions fish fish/vendor_completions.d/gaugebox.fish

install -D --mode=644 --target-directory="$doc" "$here/copyright" "$repository/README.md"
install -D --mode=644 --target-directory="$doc/docs" "$repository"/docs/*.{md,png}
install -D --mode=644 --target-directory="$doc/examples" "$here"/../systemd/{docker,yarn}.conf \
    "$here"/../{alerts.yml,prometheus.yml,dashboard.json}
gzip -9n > "$doc/changelog.Debian.gz" << END
gaugebox ($version) unstable; urgency=medium

  * Built by examples/deploy/deb/build.sh.

 -- $maintainer  $(date --rfc-email --utc --date="@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END

install -D --target-directory="$tree/DEBIAN" "$here"/{postinst,prerm,postrm}
echo /etc/gaugebox/gaugebox.toml > "$tree/DEBIAN/conffiles"
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum > DEBIAN/md5sums)
echo "Source: gaugebox" > "$work/debian/control"
libraries="$(cd "$work" && dpkg-shlibdeps -O "$tree/usr/bin/gaugebox")"
cat > "$tree/DEBIAN/control" << END
Package: gaugebox
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$tree" | cut -f1)
Depends: adduser, ${libraries#shlibs:Depends=}
Recommends: ca-certificates, default-dbus-system-bus | dbus-system-bus | dbus
Suggests: libgssapi-krb5-2
Section: net
Priority: optional
Description: metrics agent whose sources are sandboxed WebAssembly plugins
 It calls each plugin on a schedule, and serves or pushes the metrics to
 Prometheus. Built-in plugins report the machine, its units, its containers
 and Hadoop YARN.
END

mkdir -p "$output"
package="$output/gaugebox_${version}_$architecture.deb"
dpkg-deb --root-owner-group --build "$tree" "$package" > /dev/null
echo "$package"
