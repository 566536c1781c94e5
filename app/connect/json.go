package connect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON with comments and trailing commas.
type jsonFormat struct{}

// parseJSON also returns text with an object added, if it had only comments or nothing.
func parseJSON(text string) (hujson.Value, string, error) {
	// The parser wants a line end after a comment.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err == nil {
		return root, text, nil
	}
	newline := newlineOf(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	filled := text + "{}" + newline
	if root, err := hujson.Parse([]byte(filled)); err == nil && root.StartOffset == len(text) {
		return root, filled, nil
	}
	return root, "", errors.New("it is not JSON: " + strings.TrimPrefix(err.Error(), "hujson: "))
}

func (jsonFormat) decode(text string) (t tree, err error) {
	root, _, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	if decoder.Decode(&t) != nil || t == nil {
		return nil, errors.New("it is not a JSON object")
	}
	return t, nil
}

// member finds the object that holds the last key of path, and the key's place
// in it, or -1. Of keys that are repeated, the last counts.
func member(parent hujson.Value, path []string) (hujson.Value, []hujson.ObjectMember, int) {
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		return parent, nil, -1
	}
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() != path[0] {
			continue
		}
		if len(path) > 1 {
			return member(m.Value, path[1:])
		}
		return parent, object.Members, i
	}
	return parent, object.Members, -1
}

func (jsonFormat) set(text string, path []string, value any) string {
	root, text, _ := parseJSON(text)
	parent, members, i := member(root, path)
	style := styleOf(text, root)
	if i >= 0 {
		m := members[i]
		return text[:m.Value.StartOffset] + style.write(value, indentAt(text, m.Name.StartOffset)) + text[m.Value.EndOffset:]
	}
	// It goes last, after any comment.
	brace := parent.EndOffset - 1
	at := len(strings.TrimRight(text[:brace], " \t\r\n"))
	at = min(lineEnd(text, at), brace)
	outer := indentAt(text, parent.StartOffset)
	indent, closing := outer+style.indent, ""
	if len(members) == 0 {
		if at == brace {
			closing = style.newline + outer
		}
		return text[:at] + style.member(path[len(path)-1], value, indent) + closing + text[at:]
	}
	last := members[len(members)-1]
	if lineStart(text, last.Name.StartOffset) > parent.StartOffset {
		indent = indentAt(text, last.Name.StartOffset)
	}
	added := style.member(path[len(path)-1], value, indent)
	if commaAfter(text, last) >= 0 {
		return text[:at] + added + "," + text[at:]
	}
	return text[:last.Value.EndOffset] + "," + text[last.Value.EndOffset:at] + added + text[at:]
}

func (f jsonFormat) remove(text string, path []string) string {
	root, _, _ := parseJSON(text)
	parent, members, i := member(root, path)
	if i < 0 {
		return text
	}
	m := members[i]
	before, after := text[:m.Name.StartOffset], text[m.Value.EndOffset:]
	if comma := commaAfter(text, m); comma >= 0 {
		after = text[m.Value.EndOffset:comma] + text[comma+1:]
	} else if i > 0 {
		comma = commaAfter(text, members[i-1])
		before = before[:comma] + before[comma+1:]
	}
	// Its line goes too, unless a comment would then swallow what follows.
	line := strings.TrimRight(before, " \t")
	if lineEnd(after, 0) == 0 || !bytes.Contains(m.Name.BeforeExtra, []byte("//")) {
		before = withoutLineBreak(line)
	}
	if rest := strings.TrimLeft(after, " \t\r\n"); strings.TrimSpace(before[parent.StartOffset:]) == "{" && rest[0] == '}' {
		before, after = before[:parent.StartOffset+1], rest
	}
	return f.remove(before+after, path) // The key may be repeated.
}

// commaAfter is the offset of the comma that follows a member, or -1.
func commaAfter(text string, m hujson.ObjectMember) int {
	if at := m.Value.EndOffset + len(m.Value.AfterExtra); text[at] == ',' {
		return at
	}
	return -1
}

func indentAt(text string, offset int) string {
	line := text[lineStart(text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// jsonStyle is how a file is laid out.
type jsonStyle struct{ newline, indent string }

func styleOf(text string, root hujson.Value) jsonStyle {
	indent := ""
	if members := root.Value.(*hujson.Object).Members; len(members) > 0 {
		indent = indentAt(text, members[0].Name.StartOffset)
	}
	return jsonStyle{newlineOf(text), cmp.Or(indent, "  ")}
}

// member starts a line.
func (s jsonStyle) member(key string, value any, indent string) string {
	return s.newline + indent + quote(key) + ": " + s.write(value, indent)
}

func (s jsonStyle) write(value any, indent string) string {
	fields, isTable := value.(table)
	if !isTable {
		return literal(value)
	}
	var members []string
	for _, f := range fields {
		members = append(members, s.member(f.key, f.value, indent+s.indent))
	}
	return "{" + strings.Join(members, ",") + s.newline + indent + "}"
}
