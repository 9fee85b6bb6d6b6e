#!/bin/sh
# Installs the system's redis-server package unless one is on the PATH.
set -u

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

have redis-server && exit 0

if have apt-get; then
	echo "redis-server is not on the PATH; installing it with apt-get." >&2
	as_root apt-get update -q
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends redis-server
elif have brew; then
	echo "redis-server is not on the PATH; installing it with Homebrew." >&2
	brew install redis
fi

if ! have redis-server; then
	echo "Install Redis 7.0 or later (the package is usually redis or redis-server), so that redis-server is on the PATH." >&2
	exit 1
fi
