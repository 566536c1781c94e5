#!/bin/sh
# The last step of "make run": start or reuse the sandbox named "desktop".
set -eu

home=${BELLJAR_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/belljar}

# The daemon writes endpoint.json as it starts.
daemon_is_older_than_build() {
	[ -f "$home/endpoint.json" ] || return 1
	pid=$(sed -n 's/.*"pid": *\([0-9]*\).*/\1/p' "$home/endpoint.json")
	kill -0 "$pid" 2>/dev/null && [ -n "$(find bin/belljar -newer "$home/endpoint.json")" ]
}

if [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
	# The tray leaves at once if this home has one already.
	setsid -f bin/belljar-tray </dev/null >build/tray.log 2>&1
	bin/belljar up --name desktop --reuse
else
	bin/belljar up --name desktop --reuse
fi

# Restarting it unasked would delete the sandboxes that are not persistent.
if daemon_is_older_than_build; then
	cat >&2 <<-TEXT

		Note: Belljar was rebuilt, but the daemon that is running is the older build.
		To use the new one, choose Quit in the tray or run "bin/belljar quit", then "make run".
		That deletes every sandbox that is not persistent.
	TEXT
fi
