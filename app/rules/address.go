package rules

import (
	"net/netip"
	"slices"
)

// special holds the ranges that are not the public internet, from IANA's
// registries of special-purpose addresses.
var special = prefixes(
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
	"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
	"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
	"168.63.129.16/32", // Azure's platform address, which answers each machine about itself.
	"2001::/23", "2001:db8::/32", "3fff::/20",
)

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) []netip.Prefix {
	list := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParsePrefix(text)
	}
	return list
}

// Unwrap returns the IPv4 address that a mapped, NAT64 or 6to4 address leads
// to, and any other address without its zone.
func Unwrap(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	switch bytes := addr.As16(); {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:]))
	}
	return addr
}

// IsPublic reports whether an address is on the public internet.
func IsPublic(addr netip.Addr) bool {
	addr = Unwrap(addr)
	if !addr.Is4() && !globalIPv6.Contains(addr) {
		return false
	}
	return !slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// IsLocal reports whether a host from ParseHost is known, with no lookup, not
// to be on the public internet.
func IsLocal(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return !IsPublic(addr)
	}
	return IsLocalhost(host)
}
