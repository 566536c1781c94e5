package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"belljar/app/client"
	"belljar/app/fault"
)

// EditProfile stores what change makes of a profile, which is blank unless
// exists. Only the keys that differ are written, and comments stay.
func EditProfile(path, name string, change func(p *client.Profile, exists bool) error) error {
	return edit(path, func(d *document) (string, error) {
		before, exists, err := d.storedProfile(name)
		if err != nil {
			return "", err
		}
		after := before
		if err := change(&after, exists); err != nil {
			return "", err
		}
		return d.withProfile(before, after, exists)
	})
}

// DeleteProfile removes all that the file says about a profile, but for comments.
func DeleteProfile(path, name string) error {
	return edit(path, func(d *document) (string, error) {
		d, err := d.drop(profilesTable + "." + cleanKey(name))
		if err != nil {
			return "", errLayout
		}
		return d.text, nil
	})
}

func (d *document) storedProfile(name string) (p client.Profile, exists bool, err error) {
	profiles, err := d.profiles()
	if err != nil {
		return p, false, err
	}
	if i := indexOfProfile(profiles, name); i >= 0 {
		return profiles[i], true, nil
	}
	p, err = blankProfile(name)
	return p, false, err
}

func (d *document) withProfile(before, after client.Profile, exists bool) (text string, err error) {
	old := fieldsOf(&before)
	for i, field := range fieldsOf(&after) {
		// A new profile needs one key, or there would be no trace of it.
		if sameValue(field.value, old[i].value) && (exists || i > 0) {
			continue
		}
		if d, err = d.withField(before.Name, field); err != nil {
			return "", errLayout
		}
	}
	// What guards a sandbox is read back, not taken on trust.
	stored, _, err := d.storedProfile(before.Name)
	if err != nil || !slices.EqualFunc(fieldsOf(&stored), fieldsOf(&after), func(a, b profileField) bool { return sameValue(a.value, b.value) }) {
		return "", errLayout
	}
	return d.text, nil
}

// sameValue takes a list of words for a set, and nil for empty.
func sameValue(a, b any) bool {
	if words, ok := a.(*[]string); ok {
		set := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
		return slices.Equal(set(*words), set(*b.(*[]string)))
	}
	return literal(a) == literal(b)
}

// literal spells the value of a profileField in TOML, on one line.
func literal(value any) string {
	if folders, ok := value.(*[]client.Folder); ok {
		type folder struct {
			Path     string   `toml:"path"`
			ReadOnly bool     `toml:"read_only,omitempty"`
			Hide     []string `toml:"hide,omitempty"`
		}
		var list []string
		for _, f := range *folders {
			list = append(list, literal(folder(f)))
		}
		return "[" + strings.Join(list, ", ") + "]"
	}
	if hosts, ok := value.(*map[string]string); ok && len(*hosts) == 0 {
		return "{}"
	}
	var text strings.Builder
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{"v": value}) // These types always encode.
	return strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))
}

func (d *document) withField(name string, field profileField) (*document, error) {
	key := profilesTable + "." + cleanKey(name) + "." + field.key
	words, isList := field.value.(*[]string)
	for _, e := range slices.Concat(d.entries, d.inlineTables) {
		switch {
		case e.key == key && isList:
			return parseDocument(d.withItems(e, *words))
		case e.key == key:
			return parseDocument(d.text[:e.valueStart] + literal(field.value) + d.text[e.end:])
		}
	}
	d, err := d.drop(key)
	if err != nil {
		return nil, err
	}
	return parseDocument(d.withNewKey(name, key, literal(field.value)))
}

// withNewKey puts a key in the innermost table that can hold it.
func (d *document) withNewKey(name, key, value string) string {
	for table := tableOf(key); table != profilesTable; table = tableOf(table) {
		line := strings.TrimPrefix(key, table+".") + " = " + value
		if i := slices.IndexFunc(d.inlineTables, func(e entry) bool { return e.key == table }); i >= 0 {
			inside := d.inlineTables[i].valueStart + 1
			if slices.ContainsFunc(d.entries, func(e entry) bool { return under(e.key, table) }) {
				line += ","
			}
			return d.text[:inside] + " " + line + d.text[inside:]
		}
		if i := slices.IndexFunc(d.headers, func(h header) bool { return h.table == table }); i >= 0 {
			last := d.headers[i].start
			for _, e := range slices.Concat(d.entries, d.inlineTables) {
				if e.table == table {
					last = max(last, e.end)
				}
			}
			return d.insert(d.lineEnd(last), line)
		}
	}
	lines := []string{"", "[" + profilesTable + "." + name + "]", strings.SplitN(key, ".", 3)[2] + " = " + value}
	if d.text == "" {
		lines = slices.Insert(lines, 0, fmt.Sprintf("%s = %d", versionKey, formatVersion))
	}
	return d.insert(len(d.text), lines...)
}

// drop removes a key or a table with all that is in it. It goes from the end, so
// that what is left is sound after each step.
func (d *document) drop(key string) (*document, error) {
	for {
		last, text := -1, ""
		for _, e := range slices.Concat(d.entries, d.inlineTables) {
			if under(e.key, key) && e.start > last {
				last, text = e.start, d.without(e)
			}
		}
		for _, h := range d.headers {
			if under(h.table, key) && h.start > last {
				last, text = h.start, d.without(d.spanOf(h))
			}
		}
		if last < 0 {
			return d, nil
		}
		var err error
		if d, err = parseDocument(text); err != nil {
			return nil, err
		}
	}
}

// spanOf is a header with its brackets.
func (d *document) spanOf(h header) entry {
	rest := strings.TrimLeft(strings.TrimLeft(d.text[h.end:], " \t"), "]")
	return entry{start: len(strings.TrimRight(d.text[:h.start], " \t[")), end: len(d.text) - len(rest)}
}

var errLayout = fault.New(fault.Invalid, "config.toml is laid out in a way that this command cannot edit, and was left as it is.").
	WithHint("Make the change in an editor; the file is in Belljar's home folder.")
