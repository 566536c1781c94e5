package pull

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"belljar/app/image"
	"belljar/app/registry"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/hypervisor"
)

// Spell returns the one spelling of an image's name, digest or reference.
func Spell(name string) (string, error) {
	if clean := image.CleanName(name); !image.IsReference(name) || image.IsDigest(clean) {
		return clean, nil
	}
	ref, err := registry.Parse(name)
	if err != nil {
		return "", err
	}
	return registry.Short(ref), nil
}

// Resolve is Spell for a request. No name means the default, and a built-in one
// means whatever the owner has put in its place.
func Resolve(config *settings.Config, name string) (string, error) {
	name, err := Spell(cmp.Or(name, settings.DefaultImage.In(config)))
	if other, ok := settings.ImageFor[name]; ok {
		return Spell(other.In(config))
	}
	return name, err
}

// Admit is Resolve and then Allow.
func (p *Puller) Admit(ctx context.Context, caller *tokens.Caller, name string) (string, error) {
	name, err := Resolve(p.Config(), name)
	if err != nil {
		return "", err
	}
	return name, p.Allow(ctx, caller, name)
}

// Allow says whether the caller may use images that Resolve named. It asks the
// owner about those that are not offered, and looks nothing up beyond this computer.
func (p *Puller) Allow(ctx context.Context, caller *tokens.Caller, names ...string) error {
	var unoffered []string
	for _, name := range names {
		if caller.Owner || p.Offers(name) {
			continue
		}
		if !image.IsReference(name) && p.Images.Imported(name) == nil {
			return image.CheckName(name)
		}
		unoffered = append(unoffered, name)
	}
	if len(unoffered) == 0 {
		return nil
	}
	return p.Approvals.Permit(ctx, p.Asker(caller), caller.Name, unoffered)
}

// Offers reports whether any agent may use an image: one that is built in or stands
// for one, the default, a whole system that the owner set up, or one in image.offered.
func (p *Puller) Offers(name string) bool {
	config := p.Config()
	builtIn := slices.Concat(p.Images.BuiltIn(), slices.Collect(maps.Keys(settings.ImageFor)), []string{""})
	for _, own := range builtIn {
		if resolved, _ := Resolve(config, own); resolved == name {
			return true
		}
	}
	if slices.ContainsFunc(settings.Words(settings.ImagesOffered.In(config)), func(offer string) bool { return covers(offer, name) }) {
		return true
	}
	img := p.Images.Imported(name)
	return img != nil && img.OS != string(hypervisor.Linux)
}

// covers takes a name or reference, repository:* for all its tags, or prefix/* for all below it.
func covers(offer, name string) bool {
	if repository, ok := strings.CutSuffix(offer, ":*"); ok {
		latest, err := Spell(repository + ":latest")
		repository = strings.TrimSuffix(latest, ":latest")
		rest, ok := strings.CutPrefix(name, repository)
		return err == nil && ok && strings.IndexAny(rest, ":@") == 0 && !strings.Contains(rest, "/")
	}
	if prefix, ok := strings.CutSuffix(offer, "/*"); ok {
		below, err := registry.Parse(prefix + "/any/name")
		ref, refErr := registry.Parse(name)
		return err == nil && refErr == nil && image.IsReference(name) &&
			strings.HasPrefix(ref.Name(), strings.TrimSuffix(below.Context().Name(), "any/name"))
	}
	spelt, _ := Spell(offer)
	return spelt == name || spelt+":latest" == name
}
