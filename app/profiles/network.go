package profiles

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
)

// ChangeNetwork returns a tidied copy of a network, with the change made. A rule
// that is added to one list leaves the other.
func ChangeNetwork(n client.Network, change client.NetworkChange) (client.Network, error) {
	set, err := rules.Compile(n)
	if err != nil {
		return n, err
	}
	n = set.Network()
	for _, text := range change.Remove {
		if !remove(&n, text) {
			return n, fault.New(fault.Invalid, "%.120q is not among the rules, hosts or host_ports.", text).WithHint("Name it as `belljar network` shows it.")
		}
	}
	n.Default = cmp.Or(change.Default, n.Default)
	n.Allow, n.Deny = append(withoutRules(n.Allow, change.Deny), change.Allow...), append(withoutRules(n.Deny, change.Allow), change.Deny...)
	n.HostPorts = append(n.HostPorts, change.HostPorts...)
	hosts := map[string]string{}
	maps.Copy(hosts, n.Hosts)
	for name := range change.Hosts {
		delete(hosts, spelling(name))
	}
	maps.Copy(hosts, change.Hosts)
	n.Hosts = hosts
	if set, err = rules.Compile(n); err != nil {
		return n, err
	}
	return set.Network(), nil
}

func remove(n *client.Network, text string) (found bool) {
	size := func() int { return len(n.Allow) + len(n.Deny) + len(n.Hosts) + len(n.HostPorts) }
	before := size()
	n.Allow, n.Deny = withoutRules(n.Allow, []string{text}), withoutRules(n.Deny, []string{text})
	n.HostPorts = slices.DeleteFunc(n.HostPorts, func(port int) bool { return strconv.Itoa(port) == strings.TrimSpace(text) })
	// A name that is both loses its rule first, as a mapping allows nothing.
	if size() == before {
		delete(n.Hosts, spelling(text))
	}
	return size() < before
}

func withoutRules(tidy, typed []string) []string {
	gone := map[string]bool{}
	for _, text := range typed {
		gone[spelling(text)] = true
	}
	return slices.DeleteFunc(tidy, func(rule string) bool { return gone[rule] })
}

// spelling leaves what is no rule as it is, for Compile to refuse.
func spelling(text string) string {
	if rule, err := rules.Parse(text); err == nil {
		return rule.String()
	}
	return text
}
