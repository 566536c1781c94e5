package bench

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/pause"
	"belljar/app/settings"
)

const (
	recipeRounds = 15
	// alike is the ratio of a figure that may differ from its baseline only by noise.
	alike = 0.9
)

// measureRecipe times creates with layers that are cached beside creates with none, in
// turns. Where there are no templates, both boot afresh. It deletes the lab's sandbox.
func measureRecipe(ctx context.Context, l *lab) ([]Result, error) {
	dir, err := os.MkdirTemp("", "belljar-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "data"), make([]byte, 32<<20), 0o600); err != nil {
		return nil, err
	}
	layers := []client.Layer{
		{Copy: &client.LayerCopy{From: dir, To: "/opt/bench"}}, {Run: "sha256sum /opt/bench/data >/opt/bench/sum"}, {Env: map[string]string{"BENCH": "1"}},
	}
	l.say("Building a recipe", 50)
	img, err := l.BuildImage(ctx, client.BuildRequest{Layers: layers}, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = l.RemoveImage(context.WithoutCancel(ctx), img.Digest) }() // If it stays, prune removes it.

	// So small a template has no browser, which would take minutes to settle.
	requests := []client.CreateRequest{{MemoryMB: settings.MinMemoryMB}, {MemoryMB: settings.MinMemoryMB, Layers: layers}}
	l.say("Making templates with and without it", 55)
	started, err := l.prepareAll(ctx, requests)
	if err != nil {
		return nil, err
	}
	l.say("Timing creates with and without it", 85)
	var times [2][]float64
	for round := range 2 * recipeRounds {
		which := (round + 1) / 2 % 2 // Each goes first as often as the other.
		began, err := l.begin(ctx, started, requests[which])
		times[which] = append(times[which], millisecondsSince(began))
		if err := cmp.Or(err, l.Delete(ctx, l.id)); err != nil {
			return nil, err
		}
	}
	return []Result{faster("cached_recipe_create", median(times[1]), median(times[0]), alike)}, nil
}

// prepareAll has a template made for each request, if there can be one, and says how they start from then on.
func (l *lab) prepareAll(ctx context.Context, requests []client.CreateRequest) (started string, err error) {
	first, err := l.Get(ctx, l.id)
	if err := cmp.Or(err, l.Delete(ctx, l.id)); err != nil || !slices.Contains(first.Capabilities, "fork") {
		return client.StartedCold, err
	}
	if err := settings.Unset(home.Home(l.home).Config(), settings.Templates.Key); err != nil {
		return "", err
	}
	for i, req := range requests {
		if _, err := l.begin(ctx, "", req); err != nil {
			return "", err
		}
		if err := cmp.Or(pause.For(ctx, lull), l.Delete(ctx, l.id)); err != nil {
			return "", err
		}
		if err := until(ctx, "a template", func() (bool, error) {
			list, err := l.Templates(ctx)
			return err == nil && len(list.Templates) > i && !slices.ContainsFunc(list.Templates, func(t client.Template) bool { return !t.Ready }), err
		}); err != nil {
			return "", err
		}
	}
	return client.StartedWarm, nil
}
