#!/bin/sh
# The package cannot ask each user, so it stops and deletes nothing of theirs.
set -e

[ "$1" = remove ] || exit 0
echo "Belljar's sandboxes and settings are kept, in each user's ~/.local/share/belljar."
if start-stop-daemon --status --exec /usr/bin/belljar; then
	echo "Belljar is still running. Choose Quit in its menu, or restart the computer."
fi
