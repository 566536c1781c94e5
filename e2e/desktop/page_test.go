//go:build guest

package desktop

import (
	"encoding/json"
	"fmt"
	"image"
	"os"
	"slices"
	"testing"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// state is what testdata/page.html reports.
type state struct {
	Resets, Frames, Slider int
	Boxes                  map[string]image.Rectangle
	Events, Down           []string
	Text, Selection        string
	Left, Top              float64
}

// page is the test page in Chromium, in front and as it was when it loaded.
type page struct {
	t     *testing.T
	boxes map[string]image.Rectangle
}

var pageOpened bool

func usePage(t *testing.T) page {
	t.Helper()
	p := page{t: t}
	keepScreenshot(t)
	if !pageOpened {
		pageOpened = true
		for _, name := range []string{"page.html", "serve.py"} {
			f, err := os.Open("testdata/" + name)
			check(t, err)
			check(t, daemon.Agent.WriteFile(t.Context(), box(t), name, f))
			check(t, f.Close())
		}
		shell(t, `python3 serve.py >/dev/null 2>&1 & until curl -so /dev/null localhost:8000; do sleep .2; done
			chromium --log-net-log=/tmp/net.json http://localhost:8000/page.html >/tmp/chromium.log 2>&1 &`)
	}
	change(t, awaitWindow(t, "Test page"), client.WindowRequest{Action: client.WindowFocus})
	before := p.await("the page has loaded", func(s state) bool { return len(s.Boxes) > 0 })
	rig.Eventually(t, patience, func() error {
		// Chromium drops clicks until its first frame, and moves the page as it starts.
		s, _ := p.state()
		if p.boxes = s.Boxes; s.Resets > before.Resets && len(s.Events) == 0 {
			return nil
		}
		act(t, click(p.middle("reset")), client.Action{Type: client.ActionWait, MS: 700})
		return fmt.Errorf("the page was not reset: %+v", s)
	})
	return p
}

func (p page) state() (s state, err error) {
	data, err := read(p.t, "state.json")
	if err == nil {
		err = json.Unmarshal([]byte(data), &s)
	}
	return s, err
}

func (p page) middle(id string) image.Point { return p.boxes[id].Min.Add(p.boxes[id].Max).Div(2) }

func (p page) await(what string, holds func(state) bool) (s state) {
	p.t.Helper()
	rig.Eventually(p.t, effectPatience, func() (err error) {
		if s, err = p.state(); err != nil || holds(s) {
			return err
		}
		s.Boxes = nil
		return fmt.Errorf("waiting until %s: %+v", what, s)
	})
	return s
}

func (p page) awaitText(want string) {
	p.t.Helper()
	awaitText(p.t, want, func() (string, error) {
		s, err := p.state()
		return s.Text, err
	})
}

func (p page) awaitEvents(want ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf("the events are %q", want), func(s state) bool { return slices.Equal(s.Events, want) })
}
