package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlFormat takes a table in each of TOML's spellings: under a header, in dotted
// keys or inline. The keys that it writes need no quotes.
type tomlFormat struct{}

func (tomlFormat) decode(text string) (tree, error) {
	t := tree{}
	err := toml.Unmarshal([]byte(text), &t)
	if err == nil {
		return t, nil
	}
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := e.Position()
		reason = fmt.Sprintf("line %d, column %d: %s", line, column, reason)
	}
	return nil, errors.New("it is not TOML: " + reason)
}

// tomlItem is a [header] or a "key = value", at any depth.
type tomlItem struct {
	path []string
	// depth is how much of path comes from the header or inline table around it.
	depth                  int
	header, inline         bool
	start, valueStart, end int
}

func tomlItems(text string) (items []tomlItem) {
	var add func(node *unstable.Node, within []string, inline bool)
	add = func(node *unstable.Node, within []string, inline bool) {
		item := tomlItem{path: slices.Clone(within), depth: len(within), header: node.Kind != unstable.KeyValue, inline: inline}
		for key := node.Key(); key.Next(); {
			part := key.Node()
			if len(item.path) == item.depth {
				item.start = int(part.Raw.Offset)
			}
			item.path, item.end = append(item.path, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		if item.header {
			items = append(items, item)
			return
		}
		item.valueStart = len(text) - len(strings.TrimLeft(text[item.end:], " \t="))
		item.end = int(node.Raw.Offset + node.Raw.Length)
		items = append(items, item)
		for child := node.Value().Children(); node.Value().Kind == unstable.InlineTable && child.Next(); {
			add(child.Node(), item.path, true)
		}
	}
	var parser unstable.Parser
	var header []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			add(node, header, false)
		} else {
			add(node, nil, false)
			header = items[len(items)-1].path
		}
	}
	return items
}

func (item tomlItem) under(path []string) bool {
	return len(item.path) >= len(path) && slices.Equal(item.path[:len(path)], path)
}

func (f tomlFormat) set(text string, path []string, value any) string {
	items, parent, newline := tomlItems(text), path[:len(path)-1], newlineOf(text)
	if i := slices.IndexFunc(items, func(item tomlItem) bool { return !item.header && slices.Equal(item.path, path) }); i >= 0 {
		return text[:items[i].valueStart] + tomlValue(value) + text[items[i].end:]
	}
	if len(parent) == 0 { // The list of servers needs no header of its own.
		server := value.(table)[0]
		return f.set(text, []string{path[0], server.key}, server.value)
	}
	pair := func(depth int) string { return strings.Join(path[depth:], ".") + " = " + tomlValue(value) }
	for _, item := range slices.Backward(items) {
		isParent, isSibling := slices.Equal(item.path, parent), !item.header && item.under(parent) && item.depth <= len(parent)
		switch {
		case isParent && !item.header:
			return text[:item.valueStart+1] + " " + pair(len(parent)) + " " + text[item.valueStart+1:]
		case isSibling && item.inline:
			return text[:item.end] + ", " + pair(item.depth) + text[item.end:]
		case len(parent) == 1: // A server gets a header, if it can.
		case isParent:
			return text[:lineEnd(text, item.end)] + newline + pair(len(parent)) + text[lineEnd(text, item.end):]
		case isSibling:
			return text[:lineEnd(text, item.end)] + newline + pair(item.depth) + text[lineEnd(text, item.end):]
		}
	}
	lines := []string{"[" + strings.Join(path, ".") + "]"}
	fields, _ := value.(table)
	for _, f := range fields {
		lines = append(lines, f.key+" = "+tomlValue(f.value))
	}
	switch added := strings.Join(lines, newline); {
	case text == "":
		return added + newline
	case strings.HasSuffix(text, "\n"):
		return text + newline + added + newline
	default:
		return text + newline + newline + added
	}
}

func tomlValue(value any) string {
	fields, isTable := value.(table)
	if !isTable {
		return literal(value)
	}
	var pairs []string
	for _, f := range fields {
		pairs = append(pairs, f.key+" = "+tomlValue(f.value))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// remove works from the end, so that no key is ever left without its header.
func (f tomlFormat) remove(text string, path []string) string {
	for _, item := range slices.Backward(tomlItems(text)) {
		switch {
		case !item.under(path), item.inline && item.depth >= len(path): // The latter goes with the table around it.
		case item.inline:
			return f.remove(item.withoutPair(text), path)
		default:
			return f.remove(item.withoutLines(text), path)
		}
	}
	return text
}

func (item tomlItem) withoutPair(text string) string {
	before, after := text[:item.start], text[item.end:]
	if rest, ok := strings.CutPrefix(strings.TrimLeft(after, " \t"), ","); ok {
		return before + strings.TrimLeft(rest, " \t")
	}
	before, hadComma := strings.CutSuffix(strings.TrimRight(before, " \t"), ",")
	if !hadComma {
		after = strings.TrimPrefix(after, " ")
	}
	return before + after
}

// withoutLines also takes the blank line above a header.
func (item tomlItem) withoutLines(text string) string {
	before, after := text[:lineStart(text, item.start)], text[lineEnd(text, item.end):]
	if above := withoutLineBreak(before); item.header && strings.HasSuffix(above, "\n") {
		before = above
	}
	if _, rest, ok := strings.Cut(after, "\n"); ok {
		return before + rest
	}
	return withoutLineBreak(before)
}
