package timeline

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"belljar/app/client"
)

//go:embed export.html
var pageSource string

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"shown": shown}).Parse(pageSource))

func (t *Timeline) all() ([][]byte, error) {
	t.disk.Lock()
	defer t.disk.Unlock()
	return t.lines(client.TimelineQuery{})
}

// WriteLines exports the entries as JSON Lines: as they are stored, with their hashes.
func (t *Timeline) WriteLines(w io.Writer) error {
	raws, err := t.all()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, raw := range raws {
		if _, ok := parse(raw); ok {
			_, _ = out.Write(raw) // Flush has the error.
		}
	}
	return out.Flush()
}

// row is an entry of the HTML page.
type row struct {
	client.TimelineEvent
	// Picture is empty if the last one shown is the same.
	Picture template.URL
}

// WriteHTML exports one page that holds its pictures, and loads and runs nothing.
func (t *Timeline) WriteHTML(w io.Writer, name string) error {
	verdict, err := t.Verify()
	if err != nil {
		return err
	}
	raws, err := t.all()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	err = pageTemplate.Execute(out, map[string]any{"Name": name, "Verdict": verdict, "Now": time.Now().UTC(), "Rows": t.rows(raws)})
	if err != nil {
		return err
	}
	return out.Flush()
}

func (t *Timeline) rows(raws [][]byte) iter.Seq[row] {
	return func(yield func(row) bool) {
		var last string
		for _, raw := range raws {
			l, ok := parse(raw)
			r := row{TimelineEvent: l.TimelineEvent}
			if l.Thumbnail != "" && l.Thumbnail != last {
				if data, err := t.Thumbnail(l.Thumbnail); err == nil {
					last, r.Picture = l.Thumbnail, template.URL("data:image/jpeg;base64,"+base64.StdEncoding.EncodeToString(data))
				}
			}
			if ok && !yield(r) {
				return
			}
		}
	}
}

// shown spells out the characters that would hide, or reorder, a guest's text.
func shown(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) && r != '\n' && r != '\t' {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
