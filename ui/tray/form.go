package tray

import (
	"context"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
)

// FieldKind is how a Field is filled in.
type FieldKind int

// The kinds.
const (
	TextField   FieldKind = iota
	HiddenField           // for a password
	LinesField            // one item on each line
	OneOfField            // one of its Options
	TickField             // any of its Options
)

// Field is one question of a Form.
type Field struct {
	Kind           FieldKind
	Label, Example string
	Options        []string
	// Text or Picked is the answer. The shell sets it before each Submit.
	Text   string
	Picked []string
}

// lines takes a list as people type or paste it. A comma without a space may be part of a path.
func (f *Field) lines() (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(f.Text, "\ufeff", "")) {
		separator := ","
		if strings.Contains(line, "/") {
			separator = ", "
		}
		for item := range strings.SplitSeq(line, separator) {
			if item = strings.TrimSuffix(strings.TrimSpace(item), ","); item != "" {
				lines = append(lines, item)
			}
		}
	}
	return lines
}

func (f *Field) picked(option string) bool { return slices.Contains(f.Picked, option) }

// Form is what a window shows that asks for a few things.
type Form struct {
	Title, Text string
	Fields      []*Field
	Confirm     string
	// Busy is set while the answers are being stored, and Failure says why they were not.
	Busy    bool
	Failure string
}

// Filling is the model of that window.
type Filling struct {
	submitted chan struct{}
	closed    chan struct{}
	close     func()
}

// Submit goes ahead with the fields as they are. They must then stay so until the next Draw that is not Busy.
func (f *Filling) Submit() { signal(f.submitted) }

// Closed says that the person closed the window.
func (f *Filling) Closed() { f.close() }

// fillIn shows the form until store has taken it, or the person gives up. What
// store refuses stays as it was typed.
func (t *Tray) fillIn(ctx context.Context, form Form, store func(*client.Client) (outcome string, err error)) (outcome string, err error) {
	f := &Filling{submitted: make(chan struct{}, 1), closed: make(chan struct{})}
	f.close = sync.OnceFunc(func() { close(f.closed) })
	window := t.shell.FormWindow(f)
	defer window.Close()
	for {
		window.Draw(form)
		select {
		case <-f.submitted:
		case <-f.closed:
			return "", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
		form.Busy, form.Failure = true, ""
		window.Draw(form)
		err := t.call(ctx, func(c *client.Client) (err error) {
			outcome, err = store(c)
			return err
		})
		if err == nil {
			return outcome, nil
		}
		form.Busy, form.Failure = false, failureNotice(err).Text
	}
}
