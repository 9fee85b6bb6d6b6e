#!/bin/sh
# Runs a go command, such as "test ./...", on a copy of go.mod that is raised to the versions in newest.txt.
# With -update, it writes today's newest versions there instead.
set -eu
verb=${1:?usage: with-newest.sh VERB [ARGUMENTS] | -update}
shift
cd "$(dirname "$0")/.."
pins=scripts/newest.txt

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
required=$(awk '/^\t[^ ]+ v[^ ]+$/ {print $1}' go.mod)

if [ "$verb" = -update ]; then
	for module in $required; do
		go list -m -f '{{.Path}}@{{.Version}}' "$module@latest"
	done >"$copy/pins"
	cp "$copy/pins" "$pins"
	exit
fi

newest=
for module in $required; do
	if ! newest="$newest $(grep "^$module@" "$pins")"; then
		echo "$pins lacks $module. Run scripts/with-newest.sh -update." >&2
		exit 1
	fi
done

cp go.mod go.sum "$copy"
# shellcheck disable=SC2086 # one word for each module
go get -modfile="$copy/go.mod" $newest
go mod tidy -modfile="$copy/go.mod"
go "$verb" -modfile="$copy/go.mod" "$@"
