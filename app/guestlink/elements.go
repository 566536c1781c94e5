package guestlink

import (
	"context"
	"fmt"
	"image"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// elementsPatience is longer than a guest gives its apps.
const elementsPatience = 90 * time.Second

var roleName = regexp.MustCompile(`^[a-z]{1,32}$`)

// Elements lists what can be seen of the accessibility tree. Each element has an id of
// its own, follows its parent and lies on the screen.
func (l *Link) Elements(ctx context.Context, q wire.ElementQuery, screen image.Rectangle) (wire.Elements, error) {
	const escaped, rest = len(`\u0000`), 512
	var got struct {
		Elements  bounded[checkedElement] `json:"elements"`
		Truncated bool                    `json:"truncated"`
	}
	got.Elements.max = q.Max
	limit := min(q.Max, wire.MaxMessage)*min(2*escaped*q.MaxChars+rest, wire.MaxMessage) + shortAnswer
	if err := l.askTree(ctx, wire.OpElements, q, &got, limit); err != nil {
		return wire.Elements{}, err
	}
	list, known := wire.Elements{Truncated: got.Truncated}, map[uint32]bool{0: true}
	for _, item := range got.Elements.items {
		e := item.Element
		if known[e.ID] || !known[e.Parent] || !roleName.MatchString(e.Role) || max(utf8.RuneCountInString(e.Name), utf8.RuneCountInString(e.Value)) > q.MaxChars {
			return wire.Elements{}, l.Violated(fmt.Errorf("%w: a malformed element", wire.ErrProtocol))
		}
		if known[e.ID] = true; e.Role == wire.RolePassword {
			e.Value = ""
		}
		e.States = slices.DeleteFunc(slices.Clone(wire.ElementStates), func(state string) bool { return !slices.Contains(item.States.items, state) })
		seen := rectangle(e.Area).Intersect(screen)
		e.Area = wire.Area{X: seen.Min.X, Y: seen.Min.Y, Width: seen.Dx(), Height: seen.Dy()}
		list.Elements = append(list.Elements, e)
	}
	return list, nil
}

// checkedElement bounds the one list in an element.
type checkedElement struct {
	wire.Element
	States stateList `json:"states"`
}

type stateList struct{ bounded[string] }

func (s *stateList) UnmarshalJSON(data []byte) error {
	s.max = len(wire.ElementStates)
	return s.bounded.UnmarshalJSON(data)
}

// Locate returns a part of an element that can be seen, which is empty if none can.
func (l *Link) Locate(ctx context.Context, id uint32) (image.Rectangle, error) {
	var area wire.Area
	err := l.askTree(ctx, wire.OpLocate, wire.ElementID{ID: id}, &area, shortAnswer)
	return rectangle(area), err
}

func (l *Link) askTree(ctx context.Context, op wire.Op, args, result any, limit int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, elementsPatience, fault.New(fault.GuestFailed, "The sandbox did not describe its screen in time.").WithHint("Use a screenshot."))
	defer cancel()
	err := l.do(ctx, op, args, result, limit)
	if fault.Is(err, fault.Unsupported) {
		return fault.New(fault.Unsupported, "This sandbox has no accessibility tree.").WithHint("Only Linux guests have one. Use a screenshot, and click by x and y.")
	}
	return err
}

func rectangle(a wire.Area) image.Rectangle {
	return image.Rectangle{Min: image.Pt(a.X, a.Y), Max: image.Pt(a.X+a.Width, a.Y+a.Height)}
}
