package settings

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
)

const profilesTable = "profiles"

var builtInProfiles = []client.Profile{
	{Name: client.ProfileOffline, Agents: true, BuiltIn: true, Network: client.Network{Default: client.NetworkDeny}},
	{Name: client.ProfileAsk, Agents: true, BuiltIn: true, Network: client.Network{Default: client.NetworkAsk}},
	{Name: client.ProfileWeb, BuiltIn: true, Network: client.Network{Default: client.NetworkAllow}},
}

// Profiles lists the built-in profiles with the file's changes to them, and then
// the file's own. Their rules are as they were typed, and unchecked. Their lists
// and maps are shared: replace them, never write through them.
func (c *Config) Profiles() []client.Profile {
	if c.profiles == nil {
		return slices.Clone(builtInProfiles)
	}
	return slices.Clone(c.profiles)
}

// Profile finds one of Profiles by its name, in any case.
func (c *Config) Profile(name string) (client.Profile, bool) {
	all := c.Profiles()
	if i := indexOfProfile(all, name); i >= 0 {
		return all[i], true
	}
	return client.Profile{}, false
}

func indexOfProfile(profiles []client.Profile, name string) int {
	return slices.IndexFunc(profiles, func(p client.Profile) bool { return cleanKey(p.Name) == cleanKey(name) })
}

var validProfileName = regexp.MustCompile(`^[a-z0-9_-]{1,63}$`)

// blankProfile is what a profile is before the file says anything about it.
func blankProfile(name string) (client.Profile, error) {
	if p, ok := new(Config).Profile(name); ok {
		return p, nil
	}
	p := client.Profile{Name: strings.ToLower(strings.TrimSpace(name))}
	if !validProfileName.MatchString(p.Name) {
		return p, fault.New(fault.Invalid, "A profile cannot be named %.80q.", name).WithHint("Use 1 to 63 of the letters a to z, digits, - and _.")
	}
	return p, nil
}

// profileField is one key of a profile's table.
type profileField struct {
	key, form string
	// value points into the profile.
	value any
}

func fieldsOf(p *client.Profile) []profileField {
	return []profileField{
		{"agents", "true or false", &p.Agents},
		{"remember", "true or false", &p.Remember},
		{"secrets", `a list such as ["github"]`, &p.Secrets},
		{"folders", `a list such as [{ path = "~/Taxes", read_only = true, hide = ["*.key"] }]`, &p.Folders},
		{"network.default", `"deny", "ask" or "allow"`, &p.Network.Default},
		{"network.allow", `a list such as ["example.com"]`, &p.Network.Allow},
		{"network.deny", `a list such as ["example.com"]`, &p.Network.Deny},
		{"network.hosts", `a table such as { "shop.test:80" = "127.0.0.1:3000" }`, &p.Network.Hosts},
		{"network.host_ports", "a list such as [5173]", &p.Network.HostPorts},
	}
}

func isProfileKey(key string) bool { return under(key, profilesTable) }

// under reports whether key is table, or something in it.
func under(key, table string) bool { return key == table || strings.HasPrefix(key, table+".") }

// profiles refuses a key that is unknown or repeated in another case, since
// passing over it could drop a deny rule.
func (d *document) profiles() ([]client.Profile, error) {
	profiles := slices.Clone(builtInProfiles)
	var seen []string
	for _, item := range flatten(d.tree, profilesTable) {
		name, ok := strings.CutPrefix(item.key, profilesTable+".")
		if !ok && item.key != profilesTable {
			continue
		}
		table, ok := item.value.(map[string]any)
		if !ok || slices.Contains(seen, cleanKey(name)) {
			return nil, d.errorUnder(item.key, fault.New(fault.Invalid, "Each profile must be one table, such as [profiles.work]."))
		}
		seen = append(seen, cleanKey(name))
		p, err := d.profile(name, table)
		if err != nil {
			return nil, err
		}
		if i := indexOfProfile(profiles, name); i >= 0 {
			profiles[i] = p
		} else {
			profiles = append(profiles, p)
		}
	}
	return profiles, nil
}

func (d *document) profile(name string, table map[string]any) (client.Profile, error) {
	prefix := profilesTable + "." + name
	p, err := blankProfile(name)
	if err != nil {
		return p, d.errorUnder(prefix, err)
	}
	unset := fieldsOf(&p)
	for _, item := range flatten(table, "network") {
		key := prefix + "." + item.key
		i := slices.IndexFunc(unset, func(f profileField) bool { return f.key == cleanKey(item.key) })
		if i < 0 {
			return p, d.errorUnder(key, fault.New(fault.Invalid, "%.100s is unknown, or set twice.", key).
				WithHint("A profile has agents, remember, secrets, folders, network.default, network.allow, network.deny, network.hosts and network.host_ports."))
		}
		if convert(item.value, unset[i].value) != nil {
			return p, d.errorUnder(key, fault.New(fault.Invalid, "%s must be %s.", key, unset[i].form))
		}
		unset = slices.Delete(unset, i, i+1)
	}
	return p, nil
}

type keyed struct {
	key   string
	value any
}

// flatten lists a table by key, with the content of one inner table in its place.
func flatten(table map[string]any, inner string) []keyed {
	var items []keyed
	for _, key := range slices.Sorted(maps.Keys(table)) {
		content, ok := table[key].(map[string]any)
		if !ok || cleanKey(key) != inner {
			items = append(items, keyed{strings.ToLower(key), table[key]})
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(content)) {
			items = append(items, keyed{inner + "." + name, content[name]})
		}
	}
	return items
}

// convert goes through JSON, so that the file has the API's names and types.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(to)
}

// errorUnder names the first line that has to do with key.
func (d *document) errorUnder(key string, err error) error {
	first := len(d.text)
	for _, e := range slices.Concat(d.entries, d.inlineTables) {
		if under(e.key, cleanKey(key)) {
			first = min(first, e.start)
		}
	}
	for _, h := range d.headers {
		if under(h.table, cleanKey(key)) {
			first = min(first, h.start)
		}
	}
	return d.errorAt(entry{start: first}, err)
}
