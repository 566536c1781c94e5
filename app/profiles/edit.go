package profiles

import (
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/secrets"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// Put makes or replaces a profile. Its secrets and folders need not exist yet.
func Put(source *settings.Source, name string, p client.Profile) error {
	config, err := source.Current()
	if err != nil {
		return err
	}
	set, err := rules.Compile(p.Network)
	if err != nil {
		return err
	}
	p.Network, p.Secrets = set.Network(), SecretNames(p.Secrets)
	if err := check(p); err != nil {
		return err
	}
	return settings.EditProfile(source.Path(), name, func(stored *client.Profile, exists bool) error {
		if !exists && len(config.Profiles()) >= settings.Profiles.In(config) {
			return settings.Profiles.Refusal(config, fault.NoCapacity, "The number of profiles")
		}
		p.Network.Allow, p.Network.Deny = asTyped(p.Network.Allow, stored.Network.Allow), asTyped(p.Network.Deny, stored.Network.Deny)
		*stored = p
		return nil
	})
}

func check(p client.Profile) error {
	for _, name := range p.Secrets {
		if err := secrets.CheckName(name); err != nil {
			return err
		}
	}
	for _, f := range p.Folders {
		if !filepath.IsAbs(f.Path) && !strings.HasPrefix(filepath.ToSlash(f.Path), "~/") {
			return fault.New(fault.Invalid, "The folder %.200q is not given by its full path.", f.Path).WithHint("Start it from the root, or with ~/.")
		}
	}
	return nil
}

// asTyped spells rules as the file does, so that each stays beside its comment.
func asTyped(tidy, typed []string) []string {
	inFile := map[string]string{}
	for _, text := range typed {
		inFile[spelling(text)] = text
	}
	for i, rule := range tidy {
		if text, ok := inFile[rule]; ok {
			tidy[i] = text
		}
	}
	return tidy
}

// Extend adds the rules, secrets and folders of more to a profile.
func Extend(source *settings.Source, name string, more client.Profile) error {
	return settings.EditProfile(source.Path(), name, func(p *client.Profile, exists bool) error {
		if !exists {
			return fault.New(fault.Conflict, "The profile %s was deleted.", name)
		}
		n := &p.Network
		n.Allow, n.Deny = slices.Concat(n.Allow, asTyped(more.Network.Allow, n.Allow)), slices.Concat(n.Deny, asTyped(more.Network.Deny, n.Deny))
		p.Secrets = slices.Concat(p.Secrets, more.Secrets)
		for _, f := range more.Folders {
			p.Folders = append(slices.DeleteFunc(slices.Clone(p.Folders), func(old client.Folder) bool { return old.Path == f.Path }), f)
		}
		return nil
	})
}

// Delete removes a profile, unless new sandboxes would then have none. A
// built-in one goes back to what it was at first.
func Delete(source *settings.Source, store *tokens.Store, name string) error {
	config, err := source.Current()
	if err != nil {
		return err
	}
	p, err := Get(config, store.Owner(), name)
	if err != nil {
		return err
	}
	needs := func(name string) bool {
		named, _ := config.Profile(name)
		return !p.BuiltIn && named.Name == p.Name
	}
	if needs(settings.DefaultProfile.In(config)) {
		return fault.New(fault.Conflict, "The profile %s is the default.", p.Name).WithHint("Change %s first.", settings.DefaultProfile.Key)
	}
	for _, token := range store.Agents() {
		if needs(token.Profile) {
			return fault.New(fault.Conflict, "The profile %s is that of the token %s.", p.Name, token.Name).WithHint("Delete the token first.")
		}
	}
	return settings.DeleteProfile(source.Path(), p.Name)
}
