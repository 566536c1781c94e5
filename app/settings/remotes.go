package settings

import (
	"errors"
	"net/netip"
	"strings"
)

// ListenOff is the value of RemoteListen that lets no other machine in.
const ListenOff = "off"

// ListenPort is where other machines call, unless they are told otherwise.
const ListenPort = 7734

// The settings of other machines.
var (
	RemoteListen = define("remotes.listen", ListenOff,
		"Where [other machines](remotes.md) reach this daemon over TLS, such as `0.0.0.0:7734`. `belljar remote listen` applies it at once.", listenAddress)
	RemoteTimeoutS     = define("remotes.timeout_s", 3, "Seconds that a list waits for an attached machine.", between(1, 600))
	RemoteHangTimeoutS = define("remotes.hang_timeout_s", 10, "Seconds without any answer after which the calls that are open to one are ended.", between(1, 3600))
)

// The caps on other machines.
var (
	Remotes           = limit("remotes", 32, "Attached machines.")
	RemoteItems       = limit("remote_items", 1000, "Sandboxes, approvals or checkpoints in one machine's list.")
	RemoteListBytes   = limit("remote_list_bytes", 4<<20, "Size of a list, or of a sandbox's description, from another machine.")
	RemoteAnswerBytes = limit("remote_answer_bytes", 128<<20, "Size of any other answer from it that is no file or stream.")
	RemoteEventBytes  = limit("remote_event_bytes", 64<<10, "Size of one of its events. A larger one becomes a `reset`.")
	RemoteEventsPerS  = limit("remote_events_per_s", 200, "Events that are read from it in a second, for each token.")
	RemoteConnections = limit("remote_connections", 1024, "Connections that other machines have open to this one.")
)

// listenAddress looks no name up, so that nothing but the text decides who can call.
func listenAddress(raw string) (string, error) {
	raw = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(raw), "https://"), "/")
	if raw == ListenOff {
		return raw, nil
	}
	if ip, err := netip.ParseAddr(raw); err == nil {
		return netip.AddrPortFrom(ip, ListenPort).String(), nil
	}
	address, err := netip.ParseAddrPort(raw)
	if err != nil {
		return "", errors.New("off, or an address to serve TLS on, such as 0.0.0.0:7734")
	}
	return address.String(), nil
}
