package atspi

import (
	"fmt"
	"image"
	"strconv"
	"strings"

	"belljar/guest/wire"
)

// node is an object that is showing.
type node struct {
	ref
	number    uint32 // of its role
	parentRef ref
	name      string
	value     string
	amount    float64
	states    states
	extents   extents

	parent *node
	// holds is set if something below it is listed.
	listed, holds bool
	seen          image.Rectangle
	// isOption is set below a combo box that is open.
	isOption bool
}

func (n *node) role() role { return roleOf(n.number) }

// clips reports whether it hides what reaches outside it.
func (n *node) clips() bool { return n.number == roleDocument || n.number == roleScrollPane }

// readWindow returns the first objects that a window shows, in reading order.
func (b *bus) readWindow(w *window, q wire.ElementQuery) (nodes []*node, cut bool) {
	// Most objects only hold others.
	most := 4 * q.Max
	var refs []ref
	b.askMatches(w.ref, &refs, most)
	b.wait()
	for _, r := range refs[:min(len(refs), most)] {
		n := &node{ref: r}
		b.ask(r, &n.number, accessible+".GetRole")
		b.askProperty(r, &n.parentRef, accessible, "Parent")
		b.askProperty(r, &n.name, accessible, "Name")
		nodes = append(nodes, n)
	}
	b.wait()
	for _, n := range nodes {
		b.askDetails(n, q.MaxChars)
	}
	b.wait()
	b.link(w, nodes)
	return nodes, len(refs) >= most
}

// askDetails asks only for what could be listed.
func (b *bus) askDetails(n *node, maxChars int) {
	n.name = strings.Join(strings.Fields(strings.ReplaceAll(n.name, embedded, " ")), " ")
	sort := n.role().sort
	if n.name != "" || n.clips() || sort == region || sort >= control {
		b.askExtents(n.ref, &n.extents)
	}
	if sort >= control || sort == content && n.name != "" && n.role().name != "text" {
		b.ask(n.ref, &n.states, accessible+".GetState")
	}
	switch {
	case sort == field || n.number == roleComboBox:
		b.ask(n.ref, &n.value, textual+".GetText", int32(0), int32(maxChars+1))
	case sort == gauge:
		b.askProperty(n.ref, &n.amount, "org.a11y.atspi.Value", "CurrentValue")
	case n.number == roleDocument:
		b.askURL(n.ref, &n.value)
	}
}

// embedded stands for a child in an object's text.
const embedded = "\uFFFC"

// link gives each node the nearest earlier one above it. A page can show something
// whose parent is scrolled away.
func (b *bus) link(w *window, nodes []*node) {
	const mostLookups = 256
	known, lookups := map[ref]*node{w.ref: nil}, 0
	for _, n := range nodes {
		var skipped []ref
		for at := n.parentRef; at != (ref{}); lookups++ {
			var found bool
			if n.parent, found = known[at]; found || lookups >= mostLookups {
				break
			}
			skipped, at = append(skipped, at), ref{}
			b.askProperty(skipped[len(skipped)-1], &at, accessible, "Parent")
			b.wait()
		}
		for _, r := range skipped {
			known[r] = n.parent
		}
		known[n.ref] = n
	}
}

// choose marks the nodes that are worth listing, and works out what is seen of each.
func choose(w *window, nodes []*node, screen image.Rectangle) {
	for _, n := range nodes {
		n.seen = n.extents.box().Intersect(screen)
		repeats := n.name == "•"
		for p := n.parent; p != nil; p = p.parent {
			if p.clips() {
				n.seen = n.seen.Intersect(p.extents.box())
			}
			if p.number == roleComboBox && !p.states.has(expanded) && n.states.has(selected) {
				p.value, repeats = n.name, true
			}
			n.isOption = n.isOption || p.number == roleComboBox && p.states.has(expanded)
			repeats = repeats || p.speaksFor(n)
		}
		n.seen = uncovered(n.seen, w.coversOf(n.isOption))
		n.listed = !repeats && !n.seen.Empty() && (n.name != "" || n.role().sort >= control)
		for p := n.parent; n.listed && p != nil && !p.holds; p = p.parent {
			p.holds = true
		}
	}
	for _, n := range nodes {
		n.listed = n.listed || n.holds && n.role().sort == region && !n.seen.Empty()
	}
}

// speaksFor reports whether n's name or value says all that one below it does.
func (n *node) speaksFor(below *node) bool {
	switch r := n.role(); {
	case r.name == wire.RolePassword:
		return below.role().sort < control || below.role().sort == field
	case below.role().sort >= control || !n.listed || n.number == roleDocument:
		return false
	case r.sort == field || r.sort == gauge:
		return strings.Contains(n.value, below.name) || r.sort == gauge
	default:
		return (r.sort >= content || n.name == below.name) && strings.Contains(n.name, below.name)
	}
}

func (n *node) element(maxChars int) wire.Element {
	value := strings.ReplaceAll(n.value, embedded, "")
	if n.role().sort == gauge {
		value = strconv.FormatFloat(n.amount, 'g', 7, 64)
	}
	return wire.Element{Role: n.role().name, Name: cut(n.name, maxChars), Value: cut(value, maxChars), States: n.states.words(), Area: toArea(n.seen)}
}

func cut(text string, maxChars int) string {
	if fmt.Sprintf("%.*s", maxChars, text) == text {
		return text
	}
	return fmt.Sprintf("%.*s…", maxChars-1, text)
}

func toArea(r image.Rectangle) wire.Area {
	return wire.Area{X: r.Min.X, Y: r.Min.Y, Width: r.Dx(), Height: r.Dy()}
}
