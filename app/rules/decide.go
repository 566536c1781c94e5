package rules

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"belljar/app/client"
)

// Verdict is what the rules say.
type Verdict int

// The verdicts. The zero value denies.
const (
	Deny Verdict = iota
	Ask
	Allow
)

// Decision is a verdict and its grounds.
type Decision struct {
	Verdict Verdict
	// Reason completes "because …".
	Reason string
	// ByDenyRule means that adding an allow rule would not help.
	ByDenyRule bool
	// PerRequest means that each request must pass DecideRequest too.
	PerRequest bool
}

const noRule = "no rule allows it"

// Decide judges a connection to a host from ParseHost. Its cost depends on the
// number of dots in the name, not on the number of rules.
func (s *Set) Decide(host string, port int) Decision {
	if s == nil || port < 1 || port > 65535 {
		return Decision{Reason: noRule}
	}
	var allowed string
	var someAllowed, someDenied bool
	for e := range s.matching(host, port) {
		if e.deny.whole != "" {
			return Decision{Reason: e.deny.whole, ByDenyRule: true}
		}
		allowed = cmp.Or(allowed, e.allow.whole)
		someAllowed = someAllowed || e.allow.requests != nil
		someDenied = someDenied || e.deny.requests != nil
	}
	d := Decision{Verdict: Allow, Reason: allowed}
	if allowed == "" {
		d = s.otherwise(host, port)
	}
	if d.Verdict != Allow && someAllowed {
		return Decision{Verdict: Allow, Reason: "rules allow some requests to it", PerRequest: true}
	}
	d.PerRequest = someDenied
	return d
}

// otherwise judges what no allow rule covers.
func (s *Set) otherwise(host string, port int) Decision {
	if s.IsHostPort(host, port) {
		return Decision{Verdict: Allow, Reason: "its port is in host_ports"}
	}
	// Whoever denies a host does not mean to leave its other ports to the default.
	for h := range s.named(host) {
		if h.bare.deny.whole != "" {
			return Decision{Reason: h.bare.deny.whole, ByDenyRule: true}
		}
	}
	switch {
	case IsLocalhost(host):
		return Decision{Reason: "its port is not in host_ports"}
	case IsAddress(host):
		return Decision{Reason: "no rule names this address"}
	case s.network.Default == client.NetworkAllow:
		return Decision{Verdict: Allow, Reason: "the default allows it"}
	case s.network.Default == client.NetworkAsk:
		return Decision{Verdict: Ask, Reason: noRule}
	}
	return Decision{Reason: noRule}
}

// DecideRequest judges one HTTP request. The path is as it is sent: escaped,
// and without its query. Ask means that the answer for the connection stands.
func (s *Set) DecideRequest(host string, port int, method, path string) Decision {
	d := s.Decide(host, port)
	if d.Verdict == Deny || !d.PerRequest {
		return d
	}
	var paths *readings
	if r, ok := readPath(path); ok {
		paths = &r
	}
	var allowed string
	var someAllowed bool
	for e := range s.matching(host, port) {
		if e.deny.requests != nil {
			if reason := e.deny.requests.fitsAny(paths, strings.ToUpper(method)); reason != "" {
				return Decision{Reason: reason, ByDenyRule: true, PerRequest: true}
			}
		}
		if allowed = cmp.Or(allowed, e.allow.whole); allowed == "" && e.allow.requests != nil {
			allowed, someAllowed = e.allow.requests.fitsAll(paths, method), true
		}
	}
	switch {
	case allowed != "":
		d.Reason = allowed
	case someAllowed && s.otherwise(host, port).Verdict != Allow:
		d.Verdict, d.Reason = Deny, "no rule allows this method and path"
	}
	return d
}

// matching yields the entries of named that hold for the port.
func (s *Set) matching(host string, port int) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for h := range s.named(host) {
			if e := h.ports[port]; e != nil && !yield(e) || IsWebPort(port) && !yield(&h.bare) {
				return
			}
		}
	}
}

// named yields the rules for the host itself, and those of the wildcards above it.
func (s *Set) named(host string) iter.Seq[*hostRules] {
	return func(yield func(*hostRules) bool) {
		for key := host; key != ""; {
			if h := s.hosts[key]; h != nil && !yield(h) {
				return
			}
			dot := strings.IndexByte(key[1:], '.')
			if dot < 0 {
				return
			}
			key = key[1+dot:]
		}
	}
}

// Covers reports whether connections to the host and port are allowed.
func (s *Set) Covers(host string, port int) bool { return s.Decide(host, port).Verdict == Allow }

// Route is where "hosts" says that a name leads.
func (s *Set) Route(host string, port int) (to Endpoint, mapped bool) {
	if s != nil {
		to, mapped = s.routes[Endpoint{host, port}]
	}
	return to, mapped
}

// IsHostPort reports whether "host_ports" joins this endpoint to the host's.
func (s *Set) IsHostPort(host string, port int) bool {
	if s == nil || host != Localhost {
		return false
	}
	_, found := slices.BinarySearch(s.network.HostPorts, port)
	return found
}
