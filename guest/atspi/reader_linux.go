package atspi

import (
	"cmp"
	"context"
	"image"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/guest/wire"
	"belljar/guest/x11"
)

const (
	// patience bounds a whole call, and appPatience an app's first answer in it.
	patience    = 40 * time.Second
	appPatience = 10 * time.Second
	// A page gets pagePatience to show anything, and loadPatience to finish loading.
	pagePatience = 20 * time.Second
	loadPatience = 2 * time.Second
	// remembered is how many of the elements last listed keep their ids.
	remembered = 20_000
)

// Desktop is what a Reader needs of a display.
type Desktop interface {
	Stack() (screen image.Rectangle, layers []x11.Layer)
}

// Reader lists elements, and finds them again.
type Reader struct {
	// Dial reaches the session's bus as the user with the UID.
	Dial func() (net.Conn, error)
	UID  int

	mu sync.Mutex
	// known holds what was listed, and clock counts it.
	known         map[ref]*listed
	clock, lastID uint32
}

// listed is what it takes to find an element again.
type listed struct {
	ref
	id, listedAt uint32
	window       ref
	// clips are the objects that hide what of it is outside them.
	clips            []ref
	isLink, isOption bool
}

// with runs one call, on a connection of its own.
func (r *Reader) with(ctx context.Context, d Desktop, work func(*bus, image.Rectangle, []*window) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[ref]*listed{}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	socket, err := r.Dial()
	var b *bus
	if err == nil {
		b, err = connect(ctx, socket, r.UID)
	}
	if err != nil {
		return wire.Errorf(wire.NotReady, "The desktop's message bus does not answer: %v.", err)
	}
	screen, layers := d.Stack()
	return work(b, screen, b.findWindows(screen, layers))
}

// List serves wire.OpElements.
func (r *Reader) List(ctx context.Context, d Desktop, q wire.ElementQuery) (list wire.Elements, err error) {
	err = r.with(ctx, d, func(b *bus, screen image.Rectangle, windows []*window) error {
		r.forgetOld()
		began := r.clock
		for _, w := range windows {
			b.awaitPage(w)
			nodes, cut := b.readWindow(w, q)
			choose(w, nodes, screen)
			list.Elements = append(list.Elements, r.number(w, nodes, screen, began, q.MaxChars)...)
			if list.Truncated = cut || len(list.Elements) > q.Max; list.Truncated {
				break
			}
		}
		list.Elements = list.Elements[:min(len(list.Elements), q.Max)]
		list.Truncated = list.Truncated || b.gaveUp || !b.conn.Connected()
		return nil
	})
	return list, err
}

// blankTab matches the window of a tab that has no page, and so never describes one.
var blankTab = regexp.MustCompile(`^(about:blank|chrome://newtab/?|New Tab) - `)

// awaitPage gives a browser time to describe the page that it shows.
func (b *bus) awaitPage(w *window) {
	var toolkit string
	b.askProperty(rootOf(w.App), &toolkit, "org.a11y.atspi.Application", "ToolkitName")
	// Its dialogs and menus have no page, and do not bear its name.
	if b.wait(); toolkit != "Chromium" || !strings.Contains(w.name, toolkit) {
		return
	}
	for began := time.Now(); b.conn.Connected() && time.Since(began) < pagePatience; time.Sleep(100 * time.Millisecond) {
		var pages []ref
		var page states
		var children int32
		var url string
		b.askMatches(w.ref, &pages, 1, roleDocument)
		// The name can be that of the tab before.
		b.askProperty(w.ref, &w.name, accessible, "Name")
		if b.wait(); blankTab.MatchString(w.name) {
			return
		}
		if len(pages) == 0 {
			continue
		}
		b.ask(pages[0], &page, accessible+".GetState")
		b.askProperty(pages[0], &children, accessible, "ChildCount")
		b.askURL(pages[0], &url)
		// An empty document with no URL stands in until the page has been described.
		if b.wait(); url != "" && !page.has(busy) || children > 0 && time.Since(began) > loadPatience {
			return
		}
	}
	b.gaveUp = true
}

// number gives ids to a window and its listed nodes, but for those listed since began:
// an open menu is both a window and a part of one.
func (r *Reader) number(w *window, nodes []*node, screen image.Rectangle, began uint32, maxChars int) []wire.Element {
	top := wire.Element{ID: r.remember(listed{ref: w.ref, window: w.ref}), Role: "window", Name: cut(w.name, maxChars)}
	top.Area = toArea(w.extents.box().Intersect(screen))
	if w.states.has(active) {
		top.States = []string{"focused"}
	}
	elements, ids := []wire.Element{top}, map[*node]uint32{nil: top.ID}
	for _, n := range nodes {
		ids[n] = ids[n.parent]
		if old := r.known[n.ref]; !n.listed || old != nil && old.listedAt > began {
			continue
		}
		entry := listed{ref: n.ref, window: w.ref, isLink: n.number == roleLink, isOption: n.isOption}
		for p := n.parent; p != nil; p = p.parent {
			if p.clips() {
				entry.clips = append(entry.clips, p.ref)
			}
		}
		e := n.element(maxChars)
		e.ID, e.Parent = r.remember(entry), ids[n.parent]
		elements, ids[n] = append(elements, e), e.ID
	}
	return elements
}

func (r *Reader) remember(entry listed) (id uint32) {
	r.clock++
	if old := r.known[entry.ref]; old != nil {
		entry.id = old.id
	} else {
		r.lastID++
		entry.id = r.lastID
	}
	entry.listedAt, r.known[entry.ref] = r.clock, &entry
	return entry.id
}

func (r *Reader) forgetOld() {
	maps.DeleteFunc(r.known, func(_ ref, e *listed) bool { return r.clock-e.listedAt > remembered })
}

// Locate serves wire.OpLocate.
func (r *Reader) Locate(ctx context.Context, d Desktop, want wire.ElementID) (box wire.Area, err error) {
	err = r.with(ctx, d, func(b *bus, screen image.Rectangle, windows []*window) error {
		for _, e := range r.known {
			if e.id == want.ID {
				box, err = b.locate(e, screen, windows)
				return err
			}
		}
		return errGone
	})
	return box, err
}

var errGone = wire.Errorf(wire.NotFound, "There is no such element.")

// locate returns an empty box for an element that cannot be seen.
func (b *bus) locate(e *listed, screen image.Rectangle, windows []*window) (wire.Area, error) {
	var now states
	var style map[string]string
	boxes := make([]extents, 1+len(e.clips))
	b.ask(e.ref, &now, accessible+".GetState")
	for i, r := range append([]ref{e.ref}, e.clips...) {
		b.askExtents(r, &boxes[i])
	}
	if e.isLink {
		b.ask(e.ref, &style, accessible+".GetAttributes")
	}
	if b.waitFor(appPatience); b.gaveUp && now == nil {
		return wire.Area{}, wire.Errorf(wire.NotReady, "The element's app does not answer.")
	}
	if now == nil || now.has(defunct) {
		return wire.Area{}, errGone
	}
	i := slices.IndexFunc(windows, func(w *window) bool { return w.ref == e.window })
	if i < 0 || !now.has(showing) {
		return wire.Area{}, nil
	}
	seen := screen
	for _, box := range boxes {
		seen = seen.Intersect(box.box())
	}
	// The middle of a link that runs over two lines may be none of it. Its last line starts at the left.
	const twoLines, letter = 28, 12
	if whole := boxes[0].box(); style["display"] == "inline" && whole.Dy() >= twoLines {
		corner := image.Rect(whole.Min.X, whole.Max.Y-letter, whole.Min.X+letter, whole.Max.Y)
		seen = cmp.Or(seen.Intersect(corner), seen)
	}
	return toArea(uncovered(seen, windows[i].coversOf(e.isOption))), nil
}
