package rules

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// Localhost is the name under which a guest reaches host_ports.
const Localhost = "localhost"

const (
	maxName  = 253
	maxLabel = 63
)

// names maps as browsers do, which let through names such as r3---sn_1.example.
var names = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// ParseHost gives the one spelling of a name or an IP address: lower-case ASCII
// with no trailing dot, or the address as netip prints it.
func ParseHost(text string) (string, error) {
	host, err := parseHost(text)
	if err != nil {
		return "", refusal("host", text, err)
	}
	return host, nil
}

func parseHost(text string) (string, error) {
	if len(text) > 4*maxName {
		return "", errors.New("the name is too long")
	}
	if strings.Contains(text, ":") {
		return parseIPv6(text)
	}
	// Invalid bytes would be encoded, where the replacement character is refused.
	name, err := names.ToASCII(strings.ToValidUTF8(text, "\uFFFD"))
	if err != nil {
		return "", errors.New("it is not a valid international name")
	}
	name = strings.TrimSuffix(name, ".")
	if err := checkName(name); err != nil {
		return "", err
	}
	if labels := strings.Split(name, "."); isNumber(labels[len(labels)-1]) {
		return parseIPv4(labels)
	}
	return name, nil
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("it names no host")
	case len(name) > maxName:
		return errors.New("the name is too long")
	case strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "":
		return errors.New("a name holds only letters, digits, dots, - and _")
	}
	for label := range strings.SplitSeq(name, ".") {
		if strings.Trim(label, "-") == "" || len(label) > maxLabel {
			return errors.New("each part between dots must be a word of 1 to 63 characters")
		}
	}
	return nil
}

func parseIPv6(text string) (string, error) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" {
		return "", errors.New("it is neither a name nor an IP address")
	}
	return addr.Unmap().String(), nil
}

func isNumber(label string) bool {
	if hex, ok := strings.CutPrefix(label, "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}

// parseIPv4 reads what inet_aton does: one to four numbers, decimal, octal or
// hexadecimal, of which the last fills the bytes that are left.
func parseIPv4(parts []string) (string, error) {
	var bytes [4]byte
	for i, part := range parts {
		width := 1
		if i == len(parts)-1 {
			width = len(bytes) - i
		}
		n, err := strconv.ParseUint(part, 0, 8*width)
		if err != nil || !isNumber(part) || len(parts) > len(bytes) {
			return "", errors.New("it ends in a number but is not an IP address")
		}
		for j := range width {
			bytes[i+j] = byte(n >> (8 * (width - 1 - j)))
		}
	}
	return netip.AddrFrom4(bytes).String(), nil
}

// IsAddress reports whether a host from ParseHost is an IP address.
func IsAddress(host string) bool {
	if strings.Contains(host, ":") {
		return true
	}
	return host != "" && isNumber(host[strings.LastIndexByte(host, '.')+1:])
}

// IsLocalhost reports whether a name means the computer that looks it up.
func IsLocalhost(host string) bool {
	return host == Localhost || strings.HasSuffix(host, "."+Localhost)
}

// Site is the registrable domain of a host from ParseHost: example.co.uk for
// www.example.co.uk. An address, or a name that has none, is its own site.
func Site(host string) string {
	site, err := publicsuffix.EffectiveTLDPlusOne(host)
	if err != nil || IsAddress(host) {
		return host
	}
	return site
}

// sharedBelow reports whether the names below host belong to different owners.
func sharedBelow(host string) bool {
	suffix, _ := publicsuffix.PublicSuffix("any-name." + host)
	return len(suffix) >= len(host)
}

func isTopLevel(host string) bool {
	_, listed := publicsuffix.PublicSuffix(host)
	return listed && !strings.Contains(host, ".")
}
