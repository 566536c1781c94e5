package rules

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Servers differ in how they read a path, so it is read in several ways. An
// allow rule must fit every reading, and a deny rule need fit only one.
const (
	exact   = iota // split at slashes, then decoded once
	folded         // split at slashes; case, parameters and empty segments are ignored
	decoded        // decoded over and over, then split at slashes and backslashes, and folded
	readingCount
)

// maxDecodings is more layers of percent-encoding than servers take off.
const maxDecodings = 4

// readings holds a path's segments in each reading.
type readings [readingCount][]string

// readPath fails if some server could take the path to climb, as where it then
// lands depends on the server.
func readPath(path string) (r readings, ok bool) {
	if !strings.HasPrefix(path, "/") {
		return r, false
	}
	for segment := range strings.SplitSeq(strings.TrimSuffix(path[1:], "/"), "/") {
		r[exact] = append(r[exact], unescape(segment))
		plain, ok := unescapeFully(segment)
		if !ok {
			return r, false
		}
		r[folded] = appendFolded(r[folded], plain)
		for part := range strings.FieldsFuncSeq(plain, func(c rune) bool { return c == '/' || c == '\\' }) {
			if strings.HasPrefix(strings.TrimSpace(part), "..") && fold(part) == "" {
				return r, false
			}
			r[decoded] = appendFolded(r[decoded], part)
		}
	}
	return r, true
}

var escape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)

// unescape leaves a stray % alone, as lenient servers do.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return escape.ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := url.PathUnescape(code) // The pattern has checked it.
		return plain
	})
}

func unescapeFully(text string) (string, bool) {
	for range maxDecodings {
		next := unescape(text)
		if next == text {
			return text, true
		}
		text = next
	}
	return text, false
}

// fold drops what some servers ignore in a segment.
func fold(segment string) string {
	if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
		segment = segment[:end]
	}
	return strings.ToLower(strings.TrimRight(strings.TrimSpace(segment), ". "))
}

func appendFolded(segments []string, segment string) []string {
	if segment = fold(segment); segment == "" {
		return segments
	}
	return append(segments, segment)
}

// parsePath tidies a rule's path. One that covers everything becomes empty.
func parsePath(path string) (string, error) {
	if path = strings.TrimRight(path, "/"); path == "" || unescape(path) == "/*" {
		return "", nil
	}
	r, ok := readPath(path)
	if !ok || slices.ContainsFunc(r[exact], func(s string) bool { return fold(s) == "" }) {
		return "", errors.New("its path has an empty part, a . or a ..")
	}
	var tidy strings.Builder
	for _, segment := range r[exact] {
		if plain, _ := unescapeFully(segment); segment != "*" && strings.Contains(plain, "*") {
			return "", errors.New("a * in a path stands alone between slashes, as in /repos/*")
		}
		tidy.WriteString("/" + strings.ReplaceAll(url.PathEscape(segment), "%2A", "*"))
	}
	return tidy.String(), nil
}
