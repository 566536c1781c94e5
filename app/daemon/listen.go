package daemon

import (
	"cmp"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"belljar/app/fault"
)

// DefaultAddress is where the daemon listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:7733"

// parseListen takes "host:port", ":port", a bare port or a pasted URL. It looks
// no name up, so that nothing but the text decides whether it is loopback.
func parseListen(text string) (netip.AddrPort, error) {
	address := strings.ToLower(strings.TrimSpace(cmp.Or(text, DefaultAddress)))
	address = strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/")
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, portText, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil {
		return netip.AddrPort{}, fault.New(fault.Invalid, "%q is not an address to listen on.", text).
			WithHint("Give one like %s, or :0 for any free port.", DefaultAddress)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	if err != nil || !ip.IsLoopback() || ip.Zone() != "" {
		return netip.AddrPort{}, fault.New(fault.Invalid, "Belljar listens on loopback only, and %q is not a loopback address.", host).
			WithHint("Use 127.0.0.1. Other computers reach it through `ssh -L`, or over TLS after `belljar remote listen ADDRESS`.")
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
}

// listen takes another port only for an address that nobody asked for.
func listen(address netip.AddrPort, anyPort bool, log *slog.Logger) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil && anyPort {
		log.Warn("the default port is taken; using another", "error", err)
		listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(address.Addr(), 0)))
	}
	if err != nil {
		return nil, fault.New(fault.Unavailable, "Belljar cannot listen: %v.", err).
			WithHint("Choose another port, or :0 for any free one.")
	}
	return listener, nil
}

func addressOf(listener *net.TCPListener) netip.AddrPort {
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
