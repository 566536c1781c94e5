package vendors

import (
	"image"
	"math"

	"belljar/app/actions"
	"belljar/app/client"
)

// script gathers the actions that a call comes to, and the first fault in the call.
type script struct {
	view    view
	actions []client.Action
	err     error
}

func (s *script) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *script) add(a client.Action) { s.actions = append(s.actions, a) }

// point is where a model aims. Either number may be missing.
type point struct{ X, Y *float64 }

// UnmarshalJSON takes [x, y] and {"x", "y"}.
func (p *point) UnmarshalJSON(data []byte) error {
	var pair []float64
	if decode(data, &pair) == nil && len(pair) == 2 {
		p.X, p.Y = &pair[0], &pair[1]
		return nil
	}
	var named struct{ X, Y *float64 }
	_ = decode(data, &named) // Using the point says what is wrong with it.
	*p = named
	return nil
}

func (s *script) pixel(p point) image.Point {
	if p.X == nil || p.Y == nil {
		s.fail(invalid("The action needs a point, with two numbers for x and y."))
		return image.Point{}
	}
	at, err := s.view.toScreen(*p.X, *p.Y)
	s.fail(err)
	return at
}

// aim adds an action at a point, or at the pointer if that is nil.
func (s *script) aim(a client.Action, p *point) {
	if p != nil {
		at := s.pixel(*p)
		a = a.At(at.X, at.Y)
	}
	s.add(a)
}

func (s *script) move(p point) { s.aim(client.Action{Type: client.ActionMove}, &p) }

func (s *script) click(p *point, button string, count int, hold []string) {
	s.aim(client.Action{Type: client.ActionClick, Button: button, Count: count, Hold: hold}, p)
}

// clicks are named alike by Anthropic and Gemini.
var clicks = map[string]struct {
	button string
	count  int
}{"left_click": {"left", 1}, "right_click": {"right", 1}, "middle_click": {"middle", 1}, "double_click": {"left", 2}, "triple_click": {"left", 3}}

func (s *script) drag(hold []string, path ...image.Point) {
	a := client.Action{Type: client.ActionDrag, Hold: hold}
	for _, p := range path {
		a.Path = append(a.Path, client.Point(p))
	}
	s.add(a)
}

// scroll only moves the pointer if there are no notches.
func (s *script) scroll(p *point, notches image.Point, hold []string) {
	if notches != (image.Point{}) {
		s.aim(client.Action{Type: client.ActionScroll, DX: notches.X, DY: notches.Y, Hold: hold}, p)
	} else if p != nil {
		s.move(*p)
	}
}

// direction is one notch that way.
func (s *script) direction(name string) image.Point {
	way, err := actions.Direction(name)
	s.fail(err)
	return way
}

func (s *script) key(chord string) { s.add(client.Action{Type: client.ActionKey, Keys: chord}) }

func (s *script) write(text *string) {
	if text == nil {
		s.fail(invalid("The action needs text."))
	} else if *text != "" {
		s.add(client.Action{Type: client.ActionType, Text: *text})
	}
}

func (s *script) wait(seconds float64) {
	s.add(client.Action{Type: client.ActionWait, MS: whole(math.Round(seconds * 1000))})
}

// or is an argument, or its default.
func or[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
