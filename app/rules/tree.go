package rules

import (
	"cmp"
	"slices"
)

// tree holds path rules segment by segment, so that a lookup costs as much as
// the path is long, however many rules there are.
type tree struct {
	children map[string]*tree
	// The reasons of the rules for this very path and for all below it.
	here, below reasons
}

// reasons holds one rule's reason for each method. There are too few for a map.
type reasons []methodReason

type methodReason struct{ method, reason string }

const anyMethod = ""

func (r *reasons) add(method, reason string) {
	if !slices.ContainsFunc(*r, func(m methodReason) bool { return m.method == method }) {
		*r = append(*r, methodReason{method, reason})
	}
}

// forMethod lets a rule for GET cover HEAD, which is a GET without the body.
func (r reasons) forMethod(method string) string {
	for _, m := range r {
		if m.method == anyMethod || m.method == method || m.method == "GET" && method == "HEAD" {
			return m.reason
		}
	}
	return ""
}

func (t *tree) add(segments []string, method, reason string) {
	switch {
	case len(segments) == 0:
		t.here.add(method, reason)
	case len(segments) == 1 && segments[0] == "*":
		t.below.add(method, reason)
	default:
		if t.children[segments[0]] == nil {
			put(&t.children, segments[0], new(tree))
		}
		t.children[segments[0]].add(segments[1:], method, reason)
	}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// find returns the reason of a rule that covers the request, or nothing.
func (t *tree) find(segments []string, method string) string {
	if t == nil {
		return ""
	}
	if reason := t.below.forMethod(method); reason != "" {
		return reason
	}
	if len(segments) == 0 {
		return t.here.forMethod(method)
	}
	if reason := t.children[segments[0]].find(segments[1:], method); reason != "" || segments[0] == "*" {
		return reason
	}
	return t.children["*"].find(segments[1:], method)
}

// requestRules are the method and path rules of one list for one host and port.
type requestRules struct {
	trees   [readingCount]tree
	methods reasons // the reason of some rule for each method
}

func (r *requestRules) add(rule Rule, reason string) {
	paths, _ := readPath(cmp.Or(rule.Path, "/*")) // Parse has checked it.
	for i := range r.trees {
		r.trees[i].add(paths[i], rule.Method, reason)
	}
	r.methods.add(rule.Method, reason)
}

// fitsAll is how allow rules are matched. An unclear path, given as nil, fits
// only a rule for every path.
func (r *requestRules) fitsAll(paths *readings, method string) (reason string) {
	if paths == nil {
		return r.trees[exact].below.forMethod(method)
	}
	for i := len(r.trees) - 1; i >= 0; i-- {
		if reason = r.trees[i].find(paths[i], method); reason == "" {
			break
		}
	}
	return reason
}

// fitsAny is how deny rules are matched. An unclear path fits them all.
func (r *requestRules) fitsAny(paths *readings, method string) (reason string) {
	if paths == nil {
		return r.methods.forMethod(method)
	}
	for i := range r.trees {
		if reason = r.trees[i].find(paths[i], method); reason != "" {
			break
		}
	}
	return reason
}
