package connect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// serverName is Belljar's key among a client's servers.
const serverName = "belljar"

// format edits the text of a settings file, and leaves the rest of it byte for byte.
// set and remove are given only text that decodes.
type format interface {
	decode(text string) (tree, error)
	// set gives a value to the key at path, whose parent is a table that is there.
	set(text string, path []string, value any) string
	// remove takes out the key at path, if it is there.
	remove(text string, path []string) string
}

// tree is a decoded table.
type tree = map[string]any

// table is a table to write, in order. A value is a string, a []any of those or a table.
type table []field

type field struct {
	key   string
	value any
}

func lookUp(t tree, path ...string) (value any) {
	value = t
	for _, key := range path {
		parent, _ := value.(tree)
		value = parent[key]
	}
	return value
}

var errLayout = errors.New("its layout is one that cannot be changed safely")

// register returns text with the entry. Whatever else the user has put in an
// earlier entry stays, unless that one was for another transport.
func (c mcpClient) register(text string, entry table) (string, error) {
	return c.edit(text, func(before tree) (string, error) {
		path := []string{c.servers, serverName}
		if lookUp(before, path...) == nil || lookUp(before, c.servers, serverName, "command") != nil {
			return c.merge(text, path[:1], table{{serverName, entry}})
		}
		replaced, err := c.merge(c.format.remove(text, path), path[:1], table{{serverName, entry}})
		if newlineOf(replaced) != newlineOf(text) { // The old entry had all the line ends.
			replaced = strings.ReplaceAll(replaced, "\n", newlineOf(text))
		}
		return replaced, err
	})
}

func (c mcpClient) merge(text string, path []string, value any) (string, error) {
	now, err := c.format.decode(text)
	if err != nil {
		return "", errLayout
	}
	fields, isTable := value.(table)
	if _, hasTable := lookUp(now, path...).(tree); !isTable || !hasTable {
		if reflect.DeepEqual(lookUp(now, path...), value) {
			return text, nil
		}
		return c.format.set(text, path, value), nil
	}
	for _, f := range fields {
		if text, err = c.merge(text, append(slices.Clone(path), f.key), f.value); err != nil {
			return "", err
		}
	}
	return text, nil
}

// unregister returns text without the entry. A list of servers that it leaves empty
// goes too, unless it was there in the original text.
func (c mcpClient) unregister(text, original string) (string, error) {
	return c.edit(text, func(before tree) (string, error) {
		if lookUp(before, c.servers, serverName) == nil {
			return text, nil
		}
		text = c.format.remove(text, []string{c.servers, serverName})
		was, _ := c.format.decode(original) // One that does not decode had no list.
		if bare := c.format.remove(text, []string{c.servers}); was[c.servers] == nil && len(before[c.servers].(tree)) == 1 && sameComments(text, bare) {
			return bare, nil
		}
		return text, nil
	})
}

// sameComments compares a text with itself less a list that holds no entry.
func sameComments(a, b string) bool {
	return strings.Count(a, "/") == strings.Count(b, "/") && strings.Count(a, "#") == strings.Count(b, "#")
}

// edit proves that a change has touched nothing but Belljar's entry.
func (c mcpClient) edit(text string, change func(before tree) (string, error)) (string, error) {
	before, err := c.format.decode(text)
	if err != nil {
		return "", err
	}
	if _, isTable := before[c.servers].(tree); !isTable && before[c.servers] != nil {
		return "", fmt.Errorf("its %s is not a table of servers", c.servers)
	}
	if text, err = change(before); err != nil {
		return "", err
	}
	if after, err := c.format.decode(text); err != nil || c.others(after) != c.others(before) {
		return "", errLayout
	}
	return text, nil
}

// others spells out all but Belljar's entry. As text, a NaN is equal to itself.
func (c mcpClient) others(t tree) string {
	servers, _ := t[c.servers].(tree)
	if delete(servers, serverName); len(servers) == 0 {
		delete(t, c.servers)
	}
	return fmt.Sprintf("%v", t)
}

// quote writes a string as both JSON and TOML read it.
func quote(s string) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // Every string has an encoding.
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "\x7f", `\u007f`)
}

// literal writes a string or a list as both read it.
func literal(value any) string {
	list, isList := value.([]any)
	if !isList {
		return quote(value.(string))
	}
	var items []string
	for _, item := range list {
		items = append(items, literal(item))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func newlineOf(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// lineStart is where the line that holds offset begins.
func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd is where the line that holds offset ends, before its CR or LF.
func lineEnd(text string, offset int) int {
	line, _, _ := strings.Cut(text[offset:], "\n")
	return offset + len(strings.TrimSuffix(line, "\r"))
}

// withoutLineBreak drops one from the end of text.
func withoutLineBreak(text string) string {
	if line, ok := strings.CutSuffix(text, "\n"); ok {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}
