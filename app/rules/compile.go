package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
)

// Set is a network made ready for deciding. It never changes. A nil Set denies all.
type Set struct {
	network client.Network
	// A wildcard's key starts with its dot, so that a lookup need not build one.
	hosts  map[string]*hostRules
	routes map[Endpoint]Endpoint
}

// Endpoint is a host from ParseHost and a port.
type Endpoint struct {
	Host string
	Port int
}

func (e Endpoint) String() string { return Authority(e.Host, e.Port) }

// hostRules are those for one name or wildcard: with no port, and by port.
type hostRules struct {
	bare  entry
	ports map[int]*entry
}

type entry struct{ allow, deny list }

// list is what one of the two lists says about one endpoint.
type list struct {
	whole    string // the reason of a rule for all of it
	requests *requestRules
}

// Compile checks a network and makes it ready. Its error quotes what is wrong.
func Compile(network client.Network) (*Set, error) {
	s, err := newSet(network.Default)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.addRoutes(network.Hosts), s.addHostPorts(network.HostPorts)); err != nil {
		return nil, err
	}
	if s.network.Allow, err = addAll(network.Allow, s.addReachable); err != nil {
		return nil, err
	}
	if s.network.Deny, err = addAll(network.Deny, s.addDeny); err != nil {
		return nil, err
	}
	return s, nil
}

// CompileHosts makes a Set of a secret's hosts, which have no method or path.
// Ask it with Covers; Network().Allow is the tidied list.
func CompileHosts(hosts []string) (*Set, error) {
	s, err := newSet(client.NetworkDeny)
	if err != nil {
		return nil, err
	}
	s.network.Allow, err = addAll(hosts, func(rule Rule) error {
		if rule.narrow() {
			return errors.New("only a host can stand here, with no method or path")
		}
		s.addAllow(rule)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func newSet(otherwise string) (*Set, error) {
	tidy := cmp.Or(strings.ToLower(strings.TrimSpace(otherwise)), client.NetworkDeny)
	if !slices.Contains([]string{client.NetworkDeny, client.NetworkAsk, client.NetworkAllow}, tidy) {
		return nil, refusal("network default", otherwise, errors.New("it must be deny, ask or allow"))
	}
	return &Set{network: client.Network{Default: tidy}, hosts: map[string]*hostRules{}, routes: map[Endpoint]Endpoint{}}, nil
}

// Network is what was compiled, in its tidy spelling and without repeats.
func (s *Set) Network() client.Network {
	n := s.network
	n.Allow, n.Deny, n.HostPorts, n.Hosts = slices.Clone(n.Allow), slices.Clone(n.Deny), slices.Clone(n.HostPorts), maps.Clone(n.Hosts)
	return n
}

func addAll(texts []string, add func(Rule) error) (tidy []string, err error) {
	seen := map[Rule]bool{}
	for _, text := range texts {
		rule, err := Parse(text)
		if err != nil {
			return nil, err
		}
		if seen[rule] {
			continue
		}
		if err := add(rule); err != nil {
			return nil, refusal("rule", text, err)
		}
		seen[rule], tidy = true, append(tidy, rule.String())
	}
	return tidy, nil
}

// addReachable refuses an allow rule that could never have an effect.
func (s *Set) addReachable(rule Rule) error {
	joined := func(port int) bool {
		_, mapped := s.Route(rule.Host, port)
		return mapped || s.IsHostPort(rule.Host, port)
	}
	if IsLocal(rule.Host) && !slices.ContainsFunc(rule.ports(), joined) {
		return errors.New(`this computer and private networks are reached only through "host_ports", or by a name in "hosts"`)
	}
	s.addAllow(rule)
	return nil
}

func (s *Set) addAllow(rule Rule) {
	s.entry(rule).allow.add(rule, "the rule "+rule.String()+" allows it")
}

func (s *Set) addDeny(rule Rule) error {
	s.entry(rule).deny.add(rule, "the rule "+rule.String()+" denies it")
	return nil
}

func (s *Set) entry(rule Rule) *entry {
	key := rule.Host
	if rule.Wildcard {
		key = "." + key
	}
	if s.hosts[key] == nil {
		s.hosts[key] = new(hostRules)
	}
	h := s.hosts[key]
	if rule.Port == 0 {
		return &h.bare
	}
	if h.ports[rule.Port] == nil {
		put(&h.ports, rule.Port, new(entry))
	}
	return h.ports[rule.Port]
}

func (l *list) add(rule Rule, reason string) {
	if !rule.narrow() {
		l.whole = reason
		return
	}
	if l.requests == nil {
		l.requests = new(requestRules)
	}
	l.requests.add(rule, reason)
}

func (s *Set) addHostPorts(ports []int) error {
	for _, port := range ports {
		if port < 1 || port > 65535 {
			return fault.New(fault.Invalid, "The port %d in host_ports is refused: it must be from 1 to 65535.", port)
		}
	}
	s.network.HostPorts = slices.Compact(slices.Sorted(slices.Values(ports)))
	return nil
}

// addRoutes lets an entry that names its port win over one for the bare host.
func (s *Set) addRoutes(hosts map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		from, fromErr := parseEndpoint(name)
		to, toErr := parseEndpoint(hosts[name])
		err := cmp.Or(fromErr, toErr)
		if other, twice := s.network.Hosts[from.String()]; err == nil && twice && other != to.String() {
			err = fmt.Errorf("%s also leads to %s", from, other)
		}
		if err != nil {
			return refusal("hosts entry", name+" = "+hosts[name], err).WithHint(`An entry looks like "shop.test:80": "127.0.0.1:3000".`)
		}
		put(&s.network.Hosts, from.String(), to.String())
		for _, port := range from.ports() {
			if _, named := s.Route(from.Host, port); !named || from.Port != 0 {
				s.routes[Endpoint{from.Host, port}] = Endpoint{to.Host, cmp.Or(to.Port, port)}
			}
		}
	}
	return nil
}

func parseEndpoint(text string) (rule Rule, err error) {
	if err := rule.readTarget(strings.Join(words(text), " ")); err != nil {
		return rule, err
	}
	if rule.narrow() || rule.Wildcard {
		return rule, errors.New("each side is one host and its port, with no * or path")
	}
	return rule, nil
}
