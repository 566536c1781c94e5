#!/bin/sh
# Usage: PREFIX=DIR [DESTDIR=DIR] install.sh install|uninstall AGENT
# Copies the built programs to PREFIX, or takes them away again. Sandboxes,
# images and settings are in the user's home and are never touched.
set -eu

action=$1 agent=$2

# Not every shell expands the ~ in "make install PREFIX=~/x".
case $PREFIX in
\~ | \~/*) prefix=$HOME${PREFIX#\~} ;;
/*) prefix=$PREFIX ;;
*) prefix=$PWD/$PREFIX ;;
esac
root=${DESTDIR:-}$prefix

# each_file COMMAND calls COMMAND MODE SOURCE TARGET for all that is installed.
each_file() {
	"$1" 755 bin/belljar bin/belljar
	"$1" 755 bin/belljar-tray bin/belljar-tray
	"$1" 755 bin/belljar-task lib/belljar/belljar-task
	"$1" 755 "$agent" "lib/belljar/${agent##*/}"
	if [ "$(uname -s)" = Darwin ]; then
		"$1" 755 bin/belljar-vz lib/belljar/belljar-vz
		"$1" 755 bin/belljar-guest-darwin-arm64 lib/belljar/belljar-guest-darwin-arm64
	else
		"$1" 644 build/belljar.desktop share/applications/belljar.desktop
		"$1" 644 assets/icons/app.svg share/icons/hicolor/scalable/apps/belljar.svg
	fi
	"$1" 644 LICENSE share/doc/belljar/LICENSE
}
put() { (umask 022 && mkdir -p "$root/${3%/*}") && install -m "$1" "$2" "$root/$3"; }
remove() { rm -f "$root/$3"; }

desktop_entry() {
	# The format has its own quoting for Exec, under one more for every value.
	program=$(printf '%s' "$prefix/bin/belljar-tray" | sed -e 's/["`$\\]/\\&/g' -e 's/\\/\\\\/g' -e 's/%/%%/g')
	cat <<-TEXT
		[Desktop Entry]
		Type=Application
		Name=Belljar
		Comment=Disposable desktops for computer-use agents
		Exec="$program"
		Icon=belljar
		Categories=System;Emulator;
	TEXT
}

case $action in
install)
	desktop_entry >build/belljar.desktop
	each_file put
	echo "Installed in $root. Start with: \"$prefix/bin/belljar\" up"
	;;
uninstall)
	each_file remove
	rmdir "$root/lib/belljar" "$root/share/doc/belljar" 2>/dev/null || true
	echo "Removed from $root. Sandboxes, images and settings are kept."
	;;
esac
