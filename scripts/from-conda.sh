#!/bin/sh
# Installs a package of conda-forge, such as valkey-server-9.1.0, in bin/valkey-server-9.1.0.
set -eu
package=${1:?usage: from-conda.sh NAME-VERSION}
cd "$(dirname "$0")/.."

if ! command -v micromamba >/dev/null; then
	echo "$package comes from conda-forge. Install micromamba, so that it is on the PATH." >&2
	exit 1
fi
micromamba create -qy -p "$PWD/bin/$package" --override-channels -c conda-forge "${package%-*}==${package##*-}"
