package atspi

import (
	"image"
	"slices"
	"strings"

	"belljar/guest/x11"
)

// window is an app's top-level object.
type window struct {
	ref
	pid     uint32
	name    string
	states  states
	extents extents
	// covers are the parts of the screen where something else is in front.
	covers []image.Rectangle
	// popups is how many of the first covers are menus and the like.
	popups int
}

// coversOf leaves the popups out for an option of an open list. Chromium draws
// those in a popup, but describes them as a part of the page.
func (w *window) coversOf(isOption bool) []image.Rectangle {
	if isOption {
		return w.covers[w.popups:]
	}
	return w.covers
}

// findWindows returns the windows that can be seen, from the top down. AT-SPI does
// not know which is in front, so each is paired with one of the display's.
func (b *bus) findWindows(screen image.Rectangle, layers []x11.Layer) []*window {
	rest := b.topLevels(layers)
	paired := make([]*window, len(layers))
	for i, layer := range layers {
		best := 0.5
		for _, w := range rest {
			if score := w.likeness(layer); score > best {
				best, paired[i] = score, w
			}
		}
		rest = slices.DeleteFunc(rest, func(w *window) bool { return w == paired[i] })
	}
	var seen []*window
	var covers []image.Rectangle
	add := func(w *window, frame image.Rectangle) {
		if w != nil && !uncovered(frame.Intersect(screen), covers).Empty() {
			w.covers, seen = slices.Clone(covers), append(seen, w)
		}
		covers = append(covers, frame)
	}
	// What the window manager does not know of is a menu or the like, in front of all.
	for _, w := range slices.Backward(rest) {
		if w.states.has(showing) {
			add(w, w.extents.box())
		}
	}
	popups := len(covers)
	for i, layer := range layers {
		if paired[i] != nil {
			paired[i].popups = popups
		}
		if !layer.Minimized {
			add(paired[i], layer.Frame)
		}
	}
	return seen
}

// topLevels asks only the processes that have a window that is not minimized.
func (b *bus) topLevels(layers []x11.Layer) (windows []*window) {
	var apps []string
	b.ask(theBus, &apps, theBus.App+".ListNames")
	b.wait()
	apps = slices.DeleteFunc(apps, func(name string) bool { return !strings.HasPrefix(name, ":") })
	pids, children := make([]uint32, len(apps)), make([][]ref, len(apps))
	for i, app := range apps {
		b.ask(theBus, &pids[i], theBus.App+".GetConnectionUnixProcessID", app)
	}
	b.wait()
	for i, app := range apps {
		if slices.ContainsFunc(layers, func(l x11.Layer) bool { return l.PID == pids[i] && !l.Minimized }) {
			b.ask(rootOf(app), &children[i], accessible+".GetChildren")
		}
	}
	b.waitFor(appPatience)
	for i := range apps {
		for _, child := range children[i] {
			w := &window{ref: child, pid: pids[i]}
			// This is the question that makes Chromium start to describe its pages.
			b.ask(child, nil, accessible+".GetAttributes")
			b.askProperty(child, &w.name, accessible, "Name")
			b.ask(child, &w.states, accessible+".GetState")
			b.askExtents(child, &w.extents)
			windows = append(windows, w)
		}
	}
	b.wait()
	return windows
}

// likeness is above a half if the two may be the same window.
func (w *window) likeness(l x11.Layer) float64 {
	shared := area(w.extents.box().Intersect(l.Frame))
	if w.pid != l.PID || shared == 0 {
		return 0
	}
	score := float64(shared) / float64(area(w.extents.box().Union(l.Frame)))
	if l.Title != "" && strings.HasPrefix(w.name, l.Title) {
		score++
	}
	if w.states.has(active) {
		score *= 1.01
	}
	return score
}

// uncovered returns a large part of r that none of the covers hides.
func uncovered(r image.Rectangle, covers []image.Rectangle) image.Rectangle {
	const mostParts = 64
	parts := []image.Rectangle{r}
	for _, c := range covers {
		var left []image.Rectangle
		for _, p := range parts {
			if !p.Overlaps(c) {
				left = append(left, p)
				continue
			}
			above, below, before, after := p, p, p, p
			above.Max.Y, below.Min.Y, before.Max.X, after.Min.X = c.Min.Y, c.Max.Y, c.Min.X, c.Max.X
			left = append(left, above, below, before, after)
		}
		left = slices.DeleteFunc(left, image.Rectangle.Empty)
		if len(left) == 0 {
			return image.Rectangle{}
		}
		slices.SortStableFunc(left, func(a, b image.Rectangle) int { return area(b) - area(a) })
		parts = left[:min(len(left), mostParts)]
	}
	return parts[0]
}

func area(r image.Rectangle) int { return r.Dx() * r.Dy() }
