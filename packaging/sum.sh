#!/bin/sh
# Usage: sum.sh FILE LABEL PATH...
# Records the label and the checksums of the sources under the paths in FILE,
# and leaves FILE untouched if they are the same. Unlike file times, this lets
# make notice a deleted source and ignore one that was only touched.
set -eu

file=$1 label=$2
shift 2

sums=$(find "$@" \( -name node_modules -o -name bundle -o -name testdata \) -prune \
	-o -type f ! -name '*_test.go' -exec cksum {} +)
new=$(printf '%s\n' "$label" "$sums" | LC_ALL=C sort)
if [ ! -f "$file" ] || [ "$(cat "$file")" != "$new" ]; then
	mkdir -p "$(dirname "$file")"
	printf '%s\n' "$new" >"$file"
fi
