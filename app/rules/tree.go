package rules

import "cmp"

// tree holds path rules segment by segment, so that a lookup costs as much as
// the path is long, however many rules there are.
type tree struct {
	children map[string]*tree
	// The reasons of the rules for this very path and for all below it, by method.
	here, below map[string]string
}

const anyMethod = ""

func (t *tree) add(segments []string, method, reason string) {
	switch {
	case len(segments) == 0:
		put(&t.here, method, reason)
	case len(segments) == 1 && segments[0] == "*":
		put(&t.below, method, reason)
	default:
		if t.children[segments[0]] == nil {
			put(&t.children, segments[0], new(tree))
		}
		t.children[segments[0]].add(segments[1:], method, reason)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// find returns the reason of a rule that covers the request, or nothing.
func (t *tree) find(segments []string, method string) string {
	if t == nil {
		return ""
	}
	if reason := forMethod(t.below, method); reason != "" {
		return reason
	}
	if len(segments) == 0 {
		return forMethod(t.here, method)
	}
	if reason := t.children[segments[0]].find(segments[1:], method); reason != "" || segments[0] == "*" {
		return reason
	}
	return t.children["*"].find(segments[1:], method)
}

// forMethod lets a rule for GET cover HEAD, which is a GET without the body.
func forMethod(reasons map[string]string, method string) string {
	reason := cmp.Or(reasons[method], reasons[anyMethod])
	if reason == "" && method == "HEAD" {
		return reasons["GET"]
	}
	return reason
}

// requestRules are the method and path rules of one list for one host and port.
type requestRules struct {
	trees   [readingCount]tree
	methods map[string]string // the reason of some rule for each method
}

func (r *requestRules) add(rule Rule, reason string) {
	paths, _ := readPath(cmp.Or(rule.Path, "/*")) // Parse has checked it.
	for i := range r.trees {
		r.trees[i].add(paths[i], rule.Method, reason)
	}
	put(&r.methods, rule.Method, reason)
}

// fitsAll is how allow rules are matched. An unclear path, given as nil, fits
// only a rule for every path.
func (r *requestRules) fitsAll(paths *readings, method string) (reason string) {
	if paths == nil {
		return forMethod(r.trees[exact].below, method)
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
		return forMethod(r.methods, method)
	}
	for i := range r.trees {
		if reason = r.trees[i].find(paths[i], method); reason != "" {
			break
		}
	}
	return reason
}
