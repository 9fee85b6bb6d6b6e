#!/bin/sh
# Runs each fuzz target of the root module for the time given, such as 5m.
# go test fuzzes only one target at a time.
set -eu
fuzztime=${1:?usage: fuzz.sh TIME}
cd "$(dirname "$0")/.."

packages=$(go list ./...)
for package in $packages; do
	listing=$(go test -list '^Fuzz' "$package")
	for target in $(echo "$listing" | grep '^Fuzz'); do
		echo "== $package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$fuzztime" -fuzzminimizetime 1s "$package"
	done
done
