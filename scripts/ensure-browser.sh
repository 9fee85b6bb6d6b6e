#!/bin/sh
# Installs Debian's Chromium, unless there is a browser that the tests in internal/browser can use.
set -u

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
	if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

installed() {
	have chromium || have chromium-browser || have google-chrome ||
		[ -x "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" ]
}

if [ -n "${CACHEGEN_BROWSER:-}" ] || installed; then
	exit 0
fi

if have apt-get; then
	echo "chromium is not on the PATH; installing it with apt-get." >&2
	as_root apt-get update -q
	# Without a font, text has no width, and the tests of the layout would show nothing.
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends chromium fonts-dejavu-core
fi

if ! installed; then
	echo "Install Chromium or Chrome, or set CACHEGEN_BROWSER to the path of one." >&2
	exit 1
fi
