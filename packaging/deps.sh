#!/bin/sh
# Usage: deps.sh GROUP...
# Installs the Debian packages that the groups need and this machine lacks.
# It looks for the programs and libraries themselves, so one that came from
# somewhere else counts. On a Mac it only says what is missing.
set -eu

missing=

# want PACKAGE PROBE...: the package is missing if the probe fails.
want() {
	package=$1
	shift
	"$@" >/dev/null 2>&1 || missing="$missing $package"
}
program() { want "$1" command -v "${2:-$1}"; }
library() { want "$1" pkg-config --exists "$2"; }
exists() { [ -e "$1" ]; }

group_cli() {
	program nodejs node
	program npm
}

group_tray() {
	program gcc
	want libc6-dev exists /usr/include/stdlib.h
	program pkg-config
	library libgl-dev gl
	library libx11-dev x11
	library libxcursor-dev xcursor
	library libxi-dev xi
	library libxinerama-dev xinerama
	library libxrandr-dev xrandr
	library libxxf86vm-dev xxf86vm
	program xdg-utils xdg-open
}

group_mingw() {
	program gcc-mingw-w64-x86-64-win32 x86_64-w64-mingw32-gcc
}

group_nsis() {
	program nsis makensis
	program osslsigncode
}

group_pictures() {
	want imagemagick convert -version
}

group_vm() {
	case $(uname -m) in
	aarch64 | arm64) program qemu-system-arm qemu-system-aarch64 ;;
	*) program qemu-system-x86 qemu-system-x86_64 ;;
	esac
	program mmdebstrap
	program gpg
	program mount
	want libdpkg-perl perl -MDpkg::Vendor -e 1
	program uidmap newuidmap
	# Early releases of Debian 12 have the keyring, but not the guest's key in it.
	want debian-archive-keyring exists /usr/share/keyrings/debian-archive-trixie-automatic.*
}

group_test() {
	group_nsis
	program chromium
	program curl
	program dbus-daemon
	program git
	program gnome-keyring gnome-keyring-daemon
	program openssl
	program procps ps
	program python3
	program qemu-system-arm qemu-system-aarch64
	program qemu-utils qemu-img
	program redis-server
	program sqlite3
	want e2fsprogs exists /sbin/debugfs
	want kmod exists /sbin/depmod
	# Only an x86-64 Wine runs the Windows programs. Without recommends it has no Mono or Gecko.
	[ "$(uname -m)" != x86_64 ] || want wine64 exists /usr/lib/wine/wine64
	program xdotool
	program xfce4-panel
	program xvfb Xvfb
	want fonts-dejavu-core exists /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
}

# A Mac's hypervisor and window system come with it.
if [ "$(uname -s 2>/dev/null)" = Darwin ]; then
	status=0
	lacks() { echo "Belljar needs $1. Run \`$2\`, then make again." >&2 && status=1; }
	xcode-select --print-path >/dev/null 2>&1 || lacks "Apple's command-line tools" 'xcode-select --install'
	command -v npm >/dev/null || lacks Node.js 'brew install node'
	exit $status
fi

for group; do
	"group_$group"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
	echo "Belljar needs what Debian packages as:$missing. Install the same for this system, then run make again." >&2
	exit 1
fi

sudo=
if [ "$(id -u)" != 0 ]; then
	sudo=sudo
	if ! command -v sudo >/dev/null; then
		echo "Packages are missing, and there is no sudo. As root, run: apt-get install$missing" >&2
		exit 1
	fi
fi

echo "Installing missing packages${sudo:+ with sudo}:$missing"
# One broken source must not stop an install that the others can serve.
$sudo apt-get update -qq || echo "Some package lists could not be refreshed; trying with those at hand." >&2
# shellcheck disable=SC2086 # one word a package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends -o DPkg::Lock::Timeout=300 $missing
