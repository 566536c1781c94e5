package actions

import (
	"image"
	"slices"

	"belljar/app/keys"
	"belljar/guest/wire"
)

// devices is the state of the mouse and keyboard, as the input sent so far left it.
type devices struct {
	pointer image.Point
	keys    []keys.Keysym
	buttons []wire.Button
}

func (d *devices) apply(inputs []wire.Input) {
	for _, in := range inputs {
		switch in.Kind {
		case wire.InputMove:
			d.pointer = image.Pt(in.X, in.Y)
		case wire.InputKey:
			d.keys = setMember(d.keys, keys.Keysym(in.Keysym).Lower(), in.Down)
		case wire.InputButton:
			d.buttons = setMember(d.buttons, in.Button, in.Down)
		case wire.InputRelease:
			d.releaseAll()
		default:
		}
	}
}

func (d *devices) releaseAll() { d.keys, d.buttons = nil, nil }

func (d *devices) keyIsDown(key keys.Keysym) bool { return slices.Contains(d.keys, key) }

func (d *devices) anyDown() bool { return len(d.keys)+len(d.buttons) > 0 }

func setMember[T comparable](set []T, item T, member bool) []T {
	set = slices.DeleteFunc(set, func(other T) bool { return other == item })
	if member {
		return append(set, item)
	}
	return set
}
