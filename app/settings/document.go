package settings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"belljar/app/fault"
)

// formatVersion is the newest format of config.toml, and that of a file which
// names none.
const (
	formatVersion = 1
	versionKey    = "version"
)

// document is config.toml with the place of each thing in it, so that errors
// can name a line and edits can leave the rest alone.
type document struct {
	text    string
	entries []entry
	headers []header
	// inlineTables are the "key = { … }" whose content is in entries.
	inlineTables []entry
	tree         map[string]any
}

// entry is one "key = value".
type entry struct {
	key string
	// table is the [table] that it stands under, which key starts with.
	table string
	// raw is the value as a person would type it on a command line.
	raw                    string
	start, valueStart, end int
	inline                 bool
	// items are the strings of a list.
	items []item
}

// header is one "[table]".
type header struct {
	table      string
	start, end int
}

// parseDocument checks the syntax and the version, but not the settings.
func parseDocument(text string) (*document, error) {
	d := &document{text: text}
	var p unstable.Parser
	p.Reset([]byte(text))
	table := ""
	for p.NextExpression() {
		node := p.Expression()
		key, start, end := keyOf(node)
		if node.Kind == unstable.KeyValue {
			d.add(node, table, table, false)
			continue
		}
		table = key
		d.headers = append(d.headers, header{table, start, end})
	}
	if err := d.checkVersion(); err != nil {
		return nil, err
	}
	// The decoder also finds what the parser lets by, such as a repeated table.
	if err := toml.Unmarshal([]byte(text), &d.tree); err != nil {
		return nil, syntaxError(err)
	}
	return d, nil
}

func keyOf(node *unstable.Node) (key string, start, end int) {
	var parts []string
	for it := node.Key(); it.Next(); {
		part := it.Node()
		if parts == nil {
			start = int(part.Raw.Offset)
		}
		parts = append(parts, cleanKey(string(part.Data)))
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return strings.Join(parts, "."), start, end
}

func (d *document) add(node *unstable.Node, table, prefix string, inline bool) {
	key, start, keyEnd := keyOf(node)
	if prefix != "" {
		key = prefix + "." + key
	}
	value := node.Value()
	e := entry{key: key, table: table, start: start, end: int(node.Raw.Offset + node.Raw.Length), inline: inline}
	written := strings.TrimLeft(d.text[keyEnd:e.end], " \t=")
	e.valueStart, e.raw = e.end-len(written), written
	switch value.Kind {
	case unstable.InlineTable:
		d.inlineTables = append(d.inlineTables, e)
		for it := value.Children(); it.Next(); {
			d.add(it.Node(), table, key, true)
		}
		return
	case unstable.String:
		e.raw = string(value.Data)
	case unstable.Integer:
		if n, err := strconv.ParseInt(written, 0, 64); err == nil {
			e.raw = strconv.FormatInt(n, 10)
		}
	case unstable.Array:
		e.raw = "a list"
		for it := value.Children(); it.Next(); {
			if n := it.Node(); n.Kind == unstable.String {
				e.items = append(e.items, item{string(n.Data), int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)})
			}
		}
	}
	d.entries = append(d.entries, e)
}

func (d *document) checkVersion() error {
	e, ok := d.find(versionKey)
	if !ok {
		return nil
	}
	switch version, err := strconv.Atoi(e.raw); {
	case err != nil || version < 1:
		return d.errorAt(e, fault.New(fault.Invalid, "version must be %d, not %q.", formatVersion, e.raw))
	case version > formatVersion:
		return d.errorAt(e, fault.New(fault.Invalid, "Version %d is for a newer Belljar; this one reads up to %d.", version, formatVersion).
			WithHint("Update Belljar."))
	}
	return nil
}

// values refuses an unknown key, since it may be a guard spelled wrong.
func (d *document) values() (map[*Setting]any, error) {
	values := map[*Setting]any{}
	for _, e := range d.entries {
		if e.key == versionKey || isProfileKey(e.key) {
			continue
		}
		s, err := Find(e.key)
		if err != nil {
			return nil, d.errorAt(e, err)
		}
		if _, twice := values[s]; twice {
			return nil, d.errorAt(e, fault.New(fault.Invalid, "%s is set twice.", s.Key))
		}
		if values[s], err = s.Parse(e.raw); err != nil {
			return nil, d.errorAt(e, err)
		}
	}
	return values, nil
}

func (d *document) find(key string) (entry, bool) {
	for _, e := range d.entries {
		if e.key == key {
			return e, true
		}
	}
	return entry{}, false
}

const editHint = "Correct the file, which is in Belljar's home folder."

func (d *document) errorAt(e entry, err error) error {
	f := fault.From(err)
	line := 1 + strings.Count(d.text[:e.start], "\n")
	located := fault.New(fault.Invalid, "config.toml, line %d: %s", line, f.Detail)
	if f.Hint == "" {
		return located.WithHint(editHint)
	}
	return located.WithHint("%s", f.Hint)
}

func syntaxError(err error) error {
	where := "config.toml"
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		where = fmt.Sprintf("%s, line %d", where, line)
	}
	return fault.New(fault.Invalid, "%s: This is not TOML: %s.", where, strings.TrimPrefix(err.Error(), "toml: ")).
		WithHint(editHint + ` Words go in straight quotes, as in accelerator = "auto"; true and false are in lower case.`)
}
