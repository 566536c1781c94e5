//go:build guest

package viewer

import (
	"unicode"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"belljar/app/client"
)

// key is a key as the browser reports it: what it means, and where it is.
type key struct{ meaning, code string }

var (
	shift    = key{"Shift", "ShiftLeft"}
	control  = key{"Control", "ControlLeft"}
	alt      = key{"Alt", "AltLeft"}
	capsLock = key{"CapsLock", "CapsLock"}
)

func named(name string) key { return key{name, name} }

func (p *tab) key(kind input.DispatchKeyEventType, k key) {
	p.t.Helper()
	send(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Key: k.meaning, Code: k.code})
}

// chord presses keys in order, and lets go in reverse.
func (p *tab) chord(keys ...key) {
	p.t.Helper()
	for _, k := range keys {
		p.key(input.DispatchKeyEventTypeKeyDown, k)
		defer p.key(input.DispatchKeyEventTypeKeyUp, k)
	}
}

// typeText types on a US keyboard. Under Caps Lock, a small letter takes Shift.
func (p *tab) typeText(text string, locked bool) {
	p.t.Helper()
	for _, char := range text {
		k := key{string(char), kb.Keys[char].Code}
		if kb.Keys[char].Shift != (locked && unicode.IsLetter(char)) {
			p.chord(shift, k)
		} else {
			p.chord(k)
		}
	}
}

// onPage is where the page shows a pixel of the sandbox's screen.
func (p *tab) onPage(at client.Point) (x, y float64) {
	p.t.Helper()
	place := eval[[2]float64](p, `(() => {
		const canvas = document.querySelector(".connected canvas"), box = canvas.getBoundingClientRect();
		return [box.x + %d * box.width / canvas.width, box.y + %d * box.height / canvas.height];
	})()`, at.X, at.Y)
	return place[0], place[1]
}

func (p *tab) mouse(kind input.DispatchMouseEventType, at client.Point, options ...chromedp.MouseOption) {
	p.t.Helper()
	x, y := p.onPage(at)
	p.do(chromedp.MouseEvent(kind, x, y, options...))
}

func (p *tab) click(at client.Point, options ...chromedp.MouseOption) {
	p.t.Helper()
	x, y := p.onPage(at)
	p.do(chromedp.MouseClickXY(x, y, options...))
}
