// Package profiles gives meaning to the profiles in config.toml: who may name
// which, what is risky in one, and what a sound one is.
package profiles

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// mayName is true of a token's own profile, since the owner chose that for it.
func mayName(config *settings.Config, caller *tokens.Caller, p client.Profile) bool {
	own, _ := config.Profile(caller.Profile)
	return caller.Owner || p.Agents || own.Name == p.Name
}

// List returns the profiles that the caller may name.
func List(config *settings.Config, caller *tokens.Caller) []client.Profile {
	list := []client.Profile{}
	for _, p := range config.Profiles() {
		if mayName(config, caller, p) {
			list = append(list, describe(p, caller))
		}
	}
	return list
}

// Get returns one of List.
func Get(config *settings.Config, caller *tokens.Caller, name string) (client.Profile, error) {
	p, ok := config.Profile(name)
	if !ok || !mayName(config, caller, p) {
		return client.Profile{}, fault.New(fault.NotFound, "There is no profile named %.80q.", name).WithHint("%s", choices(config, caller))
	}
	return describe(p, caller), nil
}

// Choose returns the profile of a new sandbox, for which name may be empty.
func Choose(config *settings.Config, caller *tokens.Caller, name string) (client.Profile, error) {
	name = cmp.Or(strings.TrimSpace(name), caller.Profile, fallback(config, caller))
	p, ok := config.Profile(name)
	switch {
	case !ok:
		return p, fault.New(fault.Invalid, "There is no profile named %.80q.", name).WithHint("%s", choices(config, caller))
	case !mayName(config, caller, p):
		return client.Profile{}, tokens.OwnerOnly("the profile "+p.Name).WithHint("%s", choices(config, caller))
	}
	if _, err := rules.Compile(p.Network); err != nil {
		return p, brokenProfile(p, err)
	}
	return p, nil
}

// fallback keeps the owner's own default from reaching agents by the way.
func fallback(config *settings.Config, caller *tokens.Caller) string {
	name := settings.DefaultProfile.In(config)
	if p, ok := config.Profile(name); ok && !mayName(config, caller, p) {
		return client.ProfileAsk
	}
	return name
}

func choices(config *settings.Config, caller *tokens.Caller) string {
	var names []string
	for _, p := range config.Profiles() {
		if mayName(config, caller, p) {
			names = append(names, p.Name)
		}
	}
	if names == nil {
		return "The owner has opened no profile to agents."
	}
	return "You can name: " + strings.Join(names, ", ") + "."
}

func brokenProfile(p client.Profile, err error) *fault.Error {
	return fault.New(fault.Invalid, "The profile %s cannot be used. %s", p.Name, fault.From(err).Detail).
		WithHint("The owner can correct it in config.toml, which is in Belljar's home folder.")
}

// describe is a profile as the API reports it.
func describe(p client.Profile, caller *tokens.Caller) client.Profile {
	p.Secrets, p.Folders = append([]string{}, p.Secrets...), FoldersFor(caller, p.Folders)
	set, err := rules.Compile(p.Network)
	if err != nil {
		p.Warnings = []string{brokenProfile(p, err).Detail}
		return p
	}
	p.Network = set.Network()
	p.Warnings = Warnings(p.Network, p.Secrets, p.Folders)
	if p.Remember && p.Network.Default == client.NetworkAllow {
		p.Warnings = append(p.Warnings, "It can reach any public site, so a hijacked agent could send your sign-ins anywhere."+remedy)
	}
	return p
}

// FoldersFor keeps the host's paths, and the names that are hidden, from agents.
func FoldersFor(caller *tokens.Caller, folders []client.Folder) []client.Folder {
	shown := append([]client.Folder{}, folders...)
	if !caller.Owner {
		for i, f := range shown {
			shown[i] = client.Folder{Path: filepath.Base(f.Path), ReadOnly: f.ReadOnly}
		}
	}
	return shown
}

const remedy = " The profile ask is safer."

// Warnings names what is risky in having these together. The network is a tidied one.
func Warnings(network client.Network, secrets []string, folders []client.Folder) []string {
	warnings := []string{}
	if network.Default != client.NetworkAllow {
		return warnings
	}
	if len(folders) > 0 {
		warnings = append(warnings, "It can reach any public site, so a hijacked agent could send the shared files anywhere."+remedy)
	}
	if len(secrets) > 0 {
		warnings = append(warnings, "It can reach any public site, so a hijacked agent could send anywhere what a secret lets it read."+remedy)
	}
	return warnings
}

// SecretNames gives names their one spelling, without repeats.
func SecretNames(names []string) []string {
	var tidy []string
	for _, name := range names {
		tidy = append(tidy, strings.ToLower(strings.TrimSpace(name)))
	}
	slices.Sort(tidy)
	return slices.Compact(tidy)
}
