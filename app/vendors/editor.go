package vendors

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// The names of Anthropic's text editor. Only the old one can undo.
const (
	oldEditor = "str_replace_editor"
	newEditor = "str_replace_based_edit_tool"
)

type editorInput struct {
	Command, Path string
	Range         []float64 `json:"view_range"`
	FileText      *string   `json:"file_text"`
	Old           string    `json:"old_str"`
	New           *string   `json:"new_str"`
	InsertLine    *float64  `json:"insert_line"`
	InsertText    *string   `json:"insert_text"`
}

func (t *Turn) edit(ctx context.Context, tool string, input json.RawMessage) (string, error) {
	var in editorInput
	if err := arguments(input, &in); err != nil {
		return "", err
	}
	if in.Path == "" {
		return "", invalid("The command needs a path.")
	}
	in.Path = path.Clean(in.Path)
	t.Memory.editing.Lock()
	defer t.Memory.editing.Unlock()
	switch command := fold(in.Command); {
	case command == "view":
		text, err := t.show(ctx, in)
		return clip(text, cmp.Or(t.Options.MaxCharacters, settings.ToolOutputChars.In(t.Config))), err
	case command == "create":
		return t.create(ctx, in, tool == oldEditor)
	case command == "str_replace":
		return t.change(ctx, in.Path, tool == oldEditor, in.replace)
	case command == "insert":
		return t.change(ctx, in.Path, tool == oldEditor, in.insert)
	case command == "undo_edit" && tool == oldEditor:
		return t.undo(ctx, in.Path)
	}
	return "", invalid("%s has no command %.40q.", tool, in.Command).WithHint("Use view, create, str_replace or insert.")
}

func (t *Turn) readWhole(ctx context.Context, file string) (string, error) {
	data, err := t.Computer.Read(ctx, wire.Read{Path: file, Length: -1}, settings.EditorBytes)
	return string(data), err
}

func (t *Turn) show(ctx context.Context, in editorInput) (string, error) {
	info, err := t.Computer.Stat(ctx, in.Path)
	if err != nil {
		return "", err
	}
	if info.Type == "dir" {
		names, err := t.tree(ctx, in.Path, 2)
		return fmt.Sprintf("The files and folders up to 2 levels deep in %s, without hidden ones:\n%s", in.Path, names), err
	}
	text, err := t.readWhole(ctx, in.Path)
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(text, 0) {
		return "", invalid("%s is not a text file.", in.Path)
	}
	all := slices.Collect(strings.Lines(text))
	if len(all) == 0 {
		return in.Path + " is empty.", nil
	}
	first, last := 1, -1
	if len(in.Range) == 2 {
		first, last = whole(in.Range[0]), whole(in.Range[1])
	}
	if len(in.Range) != 0 && len(in.Range) != 2 || first < 1 || first > len(all) || last != -1 && last < first {
		return "", invalid("view_range must be a first and a last line, from 1 to %d. A last of -1 is the end.", len(all))
	}
	if last == -1 {
		last = len(all)
	}
	return numbered(all, first, last), nil
}

// tree stops once it has more than a reply can hold.
func (t *Turn) tree(ctx context.Context, folder string, depth int) (string, error) {
	dir, err := t.Computer.List(ctx, folder)
	var out strings.Builder
	for _, entry := range dir.Entries {
		name := path.Join(folder, entry.Name)
		switch {
		case out.Len() > utf8.UTFMax*settings.ToolOutputChars.In(t.Config):
			return out.String(), nil
		case strings.HasPrefix(entry.Name, "."):
		case entry.Type != "dir":
			fmt.Fprintln(&out, name)
		default:
			fmt.Fprintln(&out, name+"/")
			if depth > 1 {
				below, _ := t.tree(ctx, name, depth-1) // A folder that cannot be read is listed by itself.
				out.WriteString(below)
			}
		}
	}
	return out.String(), err
}

// numbered shows the lines from first to last, as far as there are any, as cat -n does.
func numbered(all []string, first, last int) string {
	var out strings.Builder
	for n := max(first, 1); n <= min(last, len(all)); n++ {
		fmt.Fprintf(&out, "%6d\t%s\n", n, strings.TrimRight(all[n-1], "\r\n"))
	}
	return out.String()
}

func (t *Turn) create(ctx context.Context, in editorInput, undoable bool) (string, error) {
	if in.FileText == nil {
		return "", invalid("create needs file_text.")
	}
	before := version{path: in.Path}
	if undoable {
		var err error
		before.content, err = t.readWhole(ctx, in.Path)
		if before.existed = err == nil; err != nil && !fault.Is(err, fault.NotFound) {
			return "", err
		}
	}
	return "Wrote " + in.Path + ".", t.save(ctx, before, *in.FileText, undoable)
}

func (t *Turn) save(ctx context.Context, before version, text string, undoable bool) error {
	if err := settings.EditorBytes.Check(t.Config, "The size of the file", len(text)); err != nil {
		return err
	}
	err := t.Computer.Write(ctx, before.path, []byte(text))
	if err == nil && undoable {
		t.Memory.keep(before, settings.EditorUndoBytes.In(t.Config))
	}
	return err
}

// splice replaces a part of a text.
type splice struct {
	from, to int
	with     string
}

func (t *Turn) change(ctx context.Context, file string, undoable bool, find func(text string) (splice, error)) (string, error) {
	text, err := t.readWhole(ctx, file)
	if err != nil {
		return "", err
	}
	s, err := find(text)
	if err != nil {
		return "", err
	}
	const around = 4
	edited, first := text[:s.from]+s.with+text[s.to:], strings.Count(text[:s.from], "\n")+1
	snippet := numbered(slices.Collect(strings.Lines(edited)), first-around, first+strings.Count(s.with, "\n")+around)
	return fmt.Sprintf("Edited %s. It now reads:\n%s", file, clip(snippet, settings.ToolOutputChars.In(t.Config))),
		t.save(ctx, version{file, text, true}, edited, undoable)
}

// endedLike gives a model's lines the ends that the file's have, which a view does not show.
func endedLike(file, text string) string {
	if crlf := strings.Count(file, "\r\n"); crlf == 0 || crlf != strings.Count(file, "\n") {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
}

func (in editorInput) replace(text string) (splice, error) {
	old := endedLike(text, in.Old)
	switch at := strings.Index(text, old); {
	case old == "":
		return splice{}, invalid("str_replace needs old_str.")
	case at < 0:
		return splice{}, invalid("Nothing was replaced: old_str is not in %s.", in.Path).WithHint("It must match exactly, white space included.")
	case at != strings.LastIndex(text, old):
		return splice{}, invalid("Nothing was replaced: old_str is in %s more than once.", in.Path).WithHint("Give more of the text around it.")
	default:
		return splice{at, at + len(old), endedLike(text, or(in.New, ""))}, nil
	}
}

func (in editorInput) insert(text string) (splice, error) {
	all, after, added := slices.Collect(strings.Lines(text)), whole(or(in.InsertLine, -1)), cmp.Or(in.InsertText, in.New)
	if after < 0 || after > len(all) || added == nil {
		return splice{}, invalid("insert needs insert_text, and an insert_line from 0 to %d.", len(all))
	}
	at, with := len(strings.Join(all[:after], "")), strings.TrimSuffix(*added, "\n")+"\n"
	if at > 0 && text[at-1] != '\n' {
		with = "\n" + *added
	}
	return splice{at, at, endedLike(text, with)}, nil
}

func (t *Turn) undo(ctx context.Context, file string) (_ string, err error) {
	m := t.Memory
	for i, v := range slices.Backward(m.versions) {
		if v.path != file {
			continue
		}
		if v.existed {
			err = t.Computer.Write(ctx, file, []byte(v.content))
		} else {
			err = t.Computer.Remove(ctx, file)
		}
		if err == nil {
			m.versions = slices.Delete(m.versions, i, i+1)
		}
		return "Undid the last edit of " + file + ".", err
	}
	return "", invalid("There is no edit of %s to undo.", file)
}
