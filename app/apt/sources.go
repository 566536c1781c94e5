// Package apt gets a Debian package as apt would, on a computer that has no apt:
// through an image's own sources, and held to the keys that the image trusts.
package apt

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"pault.ag/go/debian/control"
)

// Source is one suite of one archive.
type Source struct {
	URL, Suite string
	Components []string
	// SignedBy is the paths of key files, or an armoured key. Without it, all keys that apt trusts count.
	SignedBy string
}

// Sources lists where apt gets programs from, in the image whose root is given.
func Sources(root fs.FS) ([]Source, error) {
	var all []Source
	for _, name := range glob(root, "etc/apt/sources.list", "etc/apt/sources.list.d/*.list", "etc/apt/sources.list.d/*.sources") {
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return nil, err
		}
		if path.Ext(name) == ".list" {
			all = append(all, parseLines(string(text))...)
			continue
		}
		sources, err := parseStanzas(text)
		if err != nil {
			return nil, fmt.Errorf("/%s: %w", name, err)
		}
		all = append(all, sources...)
	}
	return all, nil
}

func glob(root fs.FS, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(root, pattern) // It fails only for a bad pattern.
		names = append(names, found...)
	}
	return names
}

// parseLines reads lines such as "deb [signed-by=/key] http://host/debian trixie main".
func parseLines(text string) (sources []Source) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		before, rest, _ := strings.Cut(line, "[")
		var options string
		if strings.TrimSpace(before) == "deb" {
			options, rest, _ = strings.Cut(rest, "]")
			line = "deb " + rest
		}
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "deb" {
			continue
		}
		s := Source{URL: words[1], Suite: words[2], Components: words[3:]}
		for option := range strings.FieldsSeq(options) {
			if files, ok := strings.CutPrefix(option, "signed-by="); ok {
				s.SignedBy = strings.ReplaceAll(files, ",", " ")
			}
		}
		sources = append(sources, s)
	}
	return sources
}

func parseStanzas(text []byte) (sources []Source, err error) {
	reader, err := control.NewParagraphReader(bytes.NewReader(text), nil)
	if err != nil {
		return nil, err
	}
	stanzas, err := reader.All()
	for _, stanza := range stanzas {
		field := map[string]string{}
		for name, value := range stanza.Values {
			field[strings.ToLower(name)] = value
		}
		if strings.EqualFold(field["enabled"], "no") || !slices.Contains(strings.Fields(field["types"]), "deb") {
			continue
		}
		for url := range strings.FieldsSeq(field["uris"]) {
			for suite := range strings.FieldsSeq(field["suites"]) {
				sources = append(sources, Source{url, suite, strings.Fields(field["components"]), field["signed-by"]})
			}
		}
	}
	return sources, err
}
