package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"belljar/app/client"
)

// maxListed keeps a timeline's entry short, however many rules there are.
const maxListed = 20

// describe puts a network in words.
func describe(n client.Network) string {
	var routes, ports []string
	for _, name := range slices.Sorted(maps.Keys(n.Hosts)) {
		routes = append(routes, name+" leads to "+n.Hosts[name])
	}
	for _, port := range n.HostPorts {
		ports = append(ports, strconv.Itoa(port))
	}
	return "The default is " + n.Default + "." + listed("Allowed", n.Allow) + listed("Denied", n.Deny) + listed("Hosts", routes) + listed("Host ports", ports)
}

func listed(label string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	var more string
	if len(items) > maxListed {
		items, more = items[:maxListed], fmt.Sprintf(" and %d more", len(items)-maxListed)
	}
	return fmt.Sprintf(" %s: %.1000s%s.", label, strings.Join(items, ", "), more)
}
