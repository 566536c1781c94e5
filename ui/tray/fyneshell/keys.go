package fyneshell

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"
)

// Fyne gives every key to the widget that has the focus, and does not scroll to
// that. The widgets here pass Escape on to their window, and ask to be seen.

// passEscape reports whether the key was Escape.
func passEscape(from fyne.CanvasObject, key *fyne.KeyEvent) bool {
	if key.Name != fyne.KeyEscape {
		return false
	}
	if c := fyne.CurrentApp().Driver().CanvasForObject(from); c != nil && c.OnTypedKey() != nil {
		c.OnTypedKey()(key)
	}
	return true
}

func isEnter(key *fyne.KeyEvent) bool { return key.Name == fyne.KeyReturn || key.Name == fyne.KeyEnter }

// reveal scrolls an object into sight, if a scroll holds it.
func reveal(object fyne.CanvasObject) {
	c := fyne.CurrentApp().Driver().CanvasForObject(object)
	if c == nil {
		return
	}
	if scroll, top, found := locate(c.Content(), object); found && scroll != nil {
		const margin = 16
		lowest, highest := top+object.Size().Height+margin-scroll.Size().Height, top-margin
		scroll.ScrollToOffset(fyne.NewPos(0, max(0, min(max(scroll.Offset.Y, lowest), highest))))
	}
}

// locate finds the scroll around an object, and how far down in that it is.
func locate(in, object fyne.CanvasObject) (scroll *container.Scroll, top float32, found bool) {
	switch in := in.(type) {
	case *container.Scroll:
		_, top, found = locate(in.Content, object)
		return in, top, found
	case *fyne.Container:
		for _, child := range in.Objects {
			if scroll, top, found = locate(child, object); found {
				if scroll == nil {
					top += child.Position().Y
				}
				return scroll, top, true
			}
		}
	}
	return nil, 0, in == object
}

// pushButton is also pressed by Enter.
type pushButton struct{ widget.Button }

func newButton(label string, pressed func()) *pushButton {
	b := &pushButton{widget.Button{Text: label, OnTapped: pressed}}
	b.ExtendBaseWidget(b)
	return b
}

func mainButton(label string, pressed func()) *pushButton {
	b := newButton(label, pressed)
	b.Importance = widget.HighImportance
	return b
}

func iconButton(label string, icon fyne.Resource, pressed func()) *pushButton {
	b := newButton(label, pressed)
	b.Icon = icon
	return b
}

func (b *pushButton) TypedKey(key *fyne.KeyEvent) {
	if isEnter(key) {
		b.Tapped(nil)
	} else if !passEscape(b, key) {
		b.Button.TypedKey(key)
	}
}

func (b *pushButton) FocusGained() {
	b.Button.FocusGained()
	reveal(b)
}

type tickBox struct{ widget.Check }

func newTickBox(label string, changed func(bool)) *tickBox {
	t := &tickBox{widget.Check{Text: label, OnChanged: changed}}
	t.ExtendBaseWidget(t)
	return t
}

func (t *tickBox) TypedKey(key *fyne.KeyEvent) { passEscape(t, key) }

func (t *tickBox) FocusGained() {
	t.Check.FocusGained()
	reveal(t)
}

// textBox lets Tab move on, even if it has many lines.
type textBox struct{ widget.Entry }

func newTextBox(example string, lines int) *textBox {
	t := &textBox{widget.Entry{PlaceHolder: example, Wrapping: fyne.TextWrap(fyne.TextTruncateClip)}}
	t.ExtendBaseWidget(t)
	if lines > 1 {
		t.MultiLine, t.Wrapping = true, fyne.TextWrapWord
		t.SetMinRowsVisible(lines)
	}
	return t
}

func (*textBox) AcceptsTab() bool { return false }

func (t *textBox) TypedKey(key *fyne.KeyEvent) {
	if !passEscape(t, key) {
		t.Entry.TypedKey(key)
	}
}

type dropDown struct{ widget.Select }

func newDropDown() *dropDown {
	d := &dropDown{}
	d.ExtendBaseWidget(d)
	return d
}

func (d *dropDown) TypedKey(key *fyne.KeyEvent) {
	if !passEscape(d, key) {
		d.Select.TypedKey(key)
	}
}

// rowList also chooses a row by Enter.
type rowList struct {
	widget.List
	// typing tells OnSelected that a key called it, and not a click.
	typing bool
}

func newRowList(length func() int, create func() fyne.CanvasObject, update func(widget.ListItemID, fyne.CanvasObject)) *rowList {
	l := &rowList{List: widget.List{Length: length, CreateItem: create, UpdateItem: update}}
	l.ExtendBaseWidget(l)
	return l
}

func (l *rowList) TypedKey(key *fyne.KeyEvent) {
	if isEnter(key) {
		key = &fyne.KeyEvent{Name: fyne.KeySpace}
	}
	if !passEscape(l, key) {
		l.typing = true
		l.List.TypedKey(key)
		l.typing = false
	}
}
