#!/bin/sh
# Runs a command in every module of the repository, and fails if it failed in any.
set -eu
cd "$(dirname "$0")/.."

status=0
for module in $(find . \( -name testdata -o -path ./bin -o -name '.?*' \) -prune -o -name go.mod -print | sed 's|/go.mod$||' | sort); do
	echo "== $module"
	(cd "$module" && "$@") || status=1
done
exit "$status"
