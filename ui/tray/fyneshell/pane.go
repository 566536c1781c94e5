package fyneshell

import (
	"sync/atomic"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

// pane is a tray.Window. Its fields belong to Fyne's thread.
type pane[V any] struct {
	shell *shell
	title string
	size  fyne.Size
	// build makes the content, and the function that fills it in.
	build func(fyne.Window) (content fyne.CanvasObject, draw func(V))
	// closed is called if the person closes the window.
	closed func()

	window fyne.Window
	draw   func(V)
	gone   bool
	// due is the view that waits to be drawn. Any goroutine may replace it.
	due atomic.Pointer[V]
}

// Draw skips to the newest view if they come faster than they can be drawn.
func (p *pane[V]) Draw(newest V) {
	if p.due.Swap(&newest) != nil {
		return
	}
	p.whileOpen(func() {
		view := *p.due.Swap(nil)
		if p.window != nil {
			p.draw(view)
			return
		}
		p.window = p.shell.app.NewWindow(p.title)
		onEscape(p.window, p.window.Close)
		content, draw := p.build(p.window)
		p.draw = draw
		p.window.SetContent(container.NewPadded(content))
		p.window.SetOnClosed(func() {
			if !p.gone {
				p.gone = true
				p.closed()
			}
		})
		p.window.Resize(p.size)
		p.draw(view)
		p.window.CenterOnScreen()
		p.window.Show()
	})
}

func (p *pane[V]) Raise() {
	p.whileOpen(func() {
		if p.window != nil {
			p.window.RequestFocus()
		}
	})
}

func (p *pane[V]) Close() {
	p.whileOpen(func() {
		if p.gone = true; p.window != nil {
			p.window.Close()
		}
	})
}

func (p *pane[V]) whileOpen(do func()) {
	fyne.Do(func() {
		if !p.gone && !p.shell.exiting.Load() {
			do()
		}
	})
}

func onEscape(window fyne.Window, do func()) {
	window.Canvas().SetOnTypedKey(func(key *fyne.KeyEvent) {
		if key.Name == fyne.KeyEscape {
			do()
		}
	})
}

// All text goes into labels, which know no markup.

func paragraph(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord}
}

func heading(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord, TextStyle: fyne.TextStyle{Bold: true}}
}

func smallPrint(text string) *widget.Label {
	return &widget.Label{Text: text, Wrapping: fyne.TextWrapWord, SizeName: theme.SizeNameCaptionText}
}

// say shows a label only while it has something to say.
func say(label *widget.Label, text string) {
	label.Hidden = text == ""
	label.SetText(text)
}

func sayNotice(label *widget.Label, notice tray.Notice) {
	if label.Importance = widget.MediumImportance; notice.Failed {
		label.Importance = widget.DangerImportance
	}
	label.SetText(notice.Text)
}

func enable(w fyne.Disableable, enabled bool) {
	if enabled {
		w.Enable()
	} else {
		w.Disable()
	}
}

// tight stacks labels without the double gap that their own padding makes.
func tight(objects ...fyne.CanvasObject) *fyne.Container {
	return container.New(layout.NewCustomPaddedVBoxLayout(-theme.InnerPadding()), objects...)
}

func buttonRow(objects ...fyne.CanvasObject) *fyne.Container {
	return container.NewPadded(container.NewHBox(objects...))
}

// scrolling is as high as its content, up to a limit.
func scrolling(content fyne.CanvasObject, most float32) fyne.CanvasObject {
	return container.New(capped{content, most}, container.NewScroll(content))
}

type capped struct {
	content fyne.CanvasObject
	most    float32
}

func (c capped) MinSize([]fyne.CanvasObject) fyne.Size {
	return fyne.NewSize(0, min(c.content.MinSize().Height, c.most))
}

func (capped) Layout(objects []fyne.CanvasObject, size fyne.Size) { objects[0].Resize(size) }

// fitHeight makes a window tall enough for its content, whose text may have changed.
func fitHeight(window fyne.Window, content *fyne.Container, width float32) {
	now := window.Canvas().Size()
	// Until the window is shown, its content is as narrow as can be, and so too tall.
	content.Resize(content.Size().Max(fyne.NewSize(width-4*theme.Padding(), 0)))
	relayOut(content)
	content.Refresh()
	if need := window.Content().MinSize().Height + 8; need > now.Height {
		window.Resize(fyne.NewSize(now.Width, need))
	}
}

// relayOut is for after wrapped text has changed, which knows its height only
// once it has been given its width.
func relayOut(containers ...*fyne.Container) {
	for range 2 {
		for _, c := range containers {
			c.Layout.Layout(c.Objects, c.Size())
		}
	}
}
