package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// actsOnTerminal reports whether r can move the cursor, start an escape
// sequence or reorder the text around it.
func actsOnTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plain returns s as one line that a terminal only shows.
func plain(s string) string {
	return escape(s, "", func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// plainLines is like plain, but keeps line ends and tabs.
func plainLines(s string) string {
	return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t", func(r rune) string { return plain(string(r)) })
}

func escape(s, keep string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range s {
		if actsOnTerminal(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// printJSON writes v as one line. JSON allows some characters that terminals
// obey, so those are escaped too.
func (a *app) printJSON(v any) error {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	_, err := io.WriteString(a.stdout, escape(buf.String(), "\n", func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}

// result prints v with --json, and otherwise one line.
func (a *app) result(v any, format string, args ...any) error {
	if a.json {
		return a.printJSON(v)
	}
	_, err := fmt.Fprintln(a.stdout, plain(fmt.Sprintf(format, args...)))
	return err
}

// done ends a command that has nothing to say to a person.
func (a *app) done() error {
	if a.json {
		return a.printJSON(map[string]bool{"ok": true})
	}
	return nil
}

// note says something beside the result, unless a program is reading.
func (a *app) note(format string, args ...any) {
	if !a.json {
		_, _ = fmt.Fprintln(a.stderr, plain(fmt.Sprintf(format, args...)))
	}
}

// table prints v with --json, and otherwise the rows in columns.
func (a *app) table(v any, rows [][]string) error {
	if a.json {
		return a.printJSON(v)
	}
	_, err := io.WriteString(a.stdout, columns(rows))
	return err
}

func columns(rows [][]string) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(plain(cell)))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(plain(cell), widths[i]+2))
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return b.String()
}

// terminal returns the stream's descriptor if it is a terminal.
func terminal(stream any) (fd int, ok bool) {
	f, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(f.Fd()), term.IsTerminal(int(f.Fd()))
}

func isTerminal(stream any) bool {
	_, ok := terminal(stream)
	return ok
}

func yesNo(b bool) string {
	if b {
		return "yes"
	}
	return "no"
}
