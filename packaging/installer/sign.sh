#!/bin/sh
# Usage: sign.sh PROGRAM
# Signs a Windows program in place, if there is a certificate.
set -eu

[ -n "${WINDOWS_CERTIFICATE:-}" ] || exit 0
# Other users could read the password on a command line.
printf '%s\n' "${WINDOWS_CERTIFICATE_PASSWORD:-}" |
	osslsigncode sign -pkcs12 "$WINDOWS_CERTIFICATE" -readpass /dev/stdin -h sha256 -n Belljar \
		${WINDOWS_TIMESTAMP_URL:+-ts "$WINDOWS_TIMESTAMP_URL"} -in "$1" -out "$1.signed"
mv "$1.signed" "$1"
