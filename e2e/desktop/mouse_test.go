//go:build guest

package desktop

import (
	"image"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
)

func TestEachScrollMovesItsOwnAxis(t *testing.T) {
	p := usePage(t)
	at := p.middle("scroller")
	scroll := func(dx, dy int) { act(t, client.Action{Type: client.ActionScroll, DX: dx, DY: dy}.At(at.X, at.Y)) }
	scroll(5, 0)
	right := p.await("it has moved right alone", func(s state) bool { return s.Left > 0 && s.Top == 0 })
	scroll(0, 5)
	p.await("it has moved as far down", func(s state) bool { return s.Top > 0 && s.Top == s.Left && s.Left >= right.Left })
	scroll(-5, -5)
	p.await("it is back", func(s state) bool { return s.Left == 0 && s.Top == 0 })
}

func TestDragging(t *testing.T) {
	p := usePage(t)
	start := p.boxes["pad"].Min.Add(image.Pt(20, 50))
	act(t, drag(start, start.Add(image.Pt(300, 0))))
	p.await("several moves come before the release", func(s state) bool {
		return len(s.Events) >= 5 && s.Events[3] == "move" && strings.HasPrefix(s.Events[len(s.Events)-1], "click pad")
	})

	act(t, drag(p.middle("box"), p.middle("box").Add(image.Pt(300, 0))))
	p.await("the box is dropped", func(s state) bool { return slices.Contains(s.Events, "drop bin 0 0") })

	slider := p.boxes["slider"]
	act(t, drag(image.Pt(slider.Min.X+8, p.middle("slider").Y), p.middle("slider")))
	p.await("the slider is half-way", func(s state) bool { return s.Slider == 50 })

	words, y := p.boxes["words"], p.middle("words").Y
	act(t, drag(image.Pt(words.Min.X+1, y), image.Pt(words.Max.X-1, y)))
	p.await("the words are selected", func(s state) bool { return s.Selection == "alpha beta gamma" })
}

func TestClickCountsButtonsAndModifiers(t *testing.T) {
	p := usePage(t)
	var want []string
	for i, c := range []struct {
		action client.Action
		events []string
	}{
		{client.Action{Count: 2}, []string{"click pad 0 1", "click pad 0 2"}},
		{client.Action{Count: 3}, []string{"click pad 0 1", "click pad 0 2", "click pad 0 3"}},
		{client.Action{Hold: []string{"shift"}}, []string{"key shift+Shift", "shift+click pad 0 1"}},
		{client.Action{Button: "middle"}, []string{"auxclick pad 1 1"}},
		{client.Action{Button: "right"}, []string{"auxclick pad 2 1"}},
		{client.Action{Button: "back"}, []string{"auxclick pad 3 1"}},
		{client.Action{Button: "forward"}, []string{"auxclick pad 4 1"}},
	} {
		at := p.boxes["pad"].Min.Add(image.Pt(20+50*i, 50))
		c.action.Type = client.ActionClick
		act(t, c.action.At(at.X, at.Y))
		want = append(want, c.events...)
		p.awaitEvents(want...)
		if got, err := daemon.Agent.Cursor(t.Context(), box(t)); err != nil || *got != (client.Point{X: at.X, Y: at.Y}) {
			t.Errorf("the pointer is at %v, not %v: %v", got, at, err)
		}
	}
}

func TestATargetReadFromAScaledScreenshotIsHit(t *testing.T) {
	for _, scale := range []float64{0.4, 0.75, 1.5} {
		p := usePage(t)
		img := decode(t, screenshot(t, client.ScreenshotOptions{Scale: scale}))
		var red image.Rectangle
		for y := range img.Bounds().Dy() {
			for x := range img.Bounds().Dx() {
				if r, g, b, _ := img.At(x, y).RGBA(); r > 0xf000 && g|b < 0x2000 {
					red = red.Union(image.Rect(x, y, x+1, y+1))
				}
			}
		}
		sum := red.Min.Add(red.Max)
		act(t, click(image.Pt(int(float64(sum.X)/2/scale), int(float64(sum.Y)/2/scale))))
		p.awaitEvents("click dot 0 1")
	}
}
