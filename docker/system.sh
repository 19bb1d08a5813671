#!/bin/sh
# Prepares the base image, as root: system packages and the user. usage: system.sh [REQUIREMENTS]
set -eu

packages=
[ -z "${1:-}" ] || packages=$(sed -n 's/^# apt: *//p' "$1")
command -v git >/dev/null || packages="$packages git"
[ -x /bin/bash ] || packages="$packages bash"
command -v awk >/dev/null || packages="$packages mawk"
[ -e /etc/ssl/certs/ca-certificates.crt ] || [ -e /etc/pki/tls/certs/ca-bundle.crt ] ||
    packages="$packages ca-certificates"

if [ -n "$packages" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "system.sh: the base image has no apt-get; add these to it first: $packages" >&2
        exit 1
    fi
    apt-get update
    # shellcheck disable=SC2086  # one word for each package
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $packages
    rm -rf /var/lib/apt/lists/*
fi

# PyTorch names its cache after the user, so the uid needs a name.
getent group 10001 >/dev/null || echo 'benchmark:x:10001:' >>/etc/group
getent passwd 10001 >/dev/null || echo 'benchmark:x:10001:10001::/home/benchmark:/bin/sh' >>/etc/passwd
install -d -o 10001 -g 10001 /home/benchmark
