package sandbox

import (
	"maps"
	"slices"

	"belljar/app/client"
)

// Grants is what a sandbox may reach.
type Grants struct {
	Profile string          `json:"profile"`
	Network client.Network  `json:"network"`
	Secrets []string        `json:"secrets,omitempty"`
	Folders []client.Folder `json:"folders,omitempty"`
	Record  bool            `json:"record,omitempty"`
	// Basis stands for what the profile granted when the sandbox was made.
	Basis string `json:"basis,omitempty"`
	// Placeholders has an entry for each of Secrets.
	Placeholders map[string]Placeholder `json:"placeholders,omitempty"`
	// Refused lists what the owner said no to, by kind of approval. Those of
	// hosts are rules. They only keep a question from being asked again.
	Refused map[string][]string `json:"refused,omitempty"`
	Browser Browser             `json:"browser,omitzero"`
}

// Browser is how a sandbox stands to the browser's data that its profile remembers.
type Browser struct {
	// Wanted is set until its first boot settles whether it gets the data.
	Wanted bool `json:"wanted,omitempty"`
	// Holder is its own ID if it holds the data, which is never so for a copy.
	Holder  string `json:"holder,omitempty"`
	Warning string `json:"warning,omitempty"`
}

// Placeholder is what a guest holds in place of a secret.
type Placeholder struct {
	Text string `json:"text"`
	Env  string `json:"env"`
	// Secret is the secret's ID, which a later one of the same name does not share.
	Secret string `json:"secret"`
}

func (g Grants) clone() Grants {
	n := &g.Network
	n.Allow, n.Deny, n.Hosts, n.HostPorts = slices.Clone(n.Allow), slices.Clone(n.Deny), maps.Clone(n.Hosts), slices.Clone(n.HostPorts)
	g.Secrets, g.Folders, g.Placeholders = slices.Clone(g.Secrets), slices.Clone(g.Folders), maps.Clone(g.Placeholders)
	g.Refused = maps.Clone(g.Refused)
	for kind, subjects := range g.Refused {
		g.Refused[kind] = slices.Clone(subjects)
	}
	for i := range g.Folders {
		g.Folders[i].Hide = slices.Clone(g.Folders[i].Hide)
	}
	return g
}

// Grants returns a copy of the sandbox's grants as they are now.
func (s *Sandbox) Grants() Grants { return s.record().Grants.clone() }

// UpdateGrants stores what edit makes of a copy of the grants. edit must not
// change the sandbox in any other way.
func (s *Sandbox) UpdateGrants(edit func(*Grants)) error {
	return s.update(func(r *record) {
		r.Grants = r.Grants.clone()
		edit(&r.Grants)
	})
}

// Environment is the variables of the guest's programs: the request's, and the
// placeholders.
func (s *Sandbox) Environment() map[string]string {
	r, env := s.record(), map[string]string{}
	maps.Copy(env, r.Env)
	for _, p := range r.Grants.Placeholders {
		env[p.Env] = p.Text
	}
	return env
}
