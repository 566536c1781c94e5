package actions

import (
	"image"
	"math"
	"slices"

	"belljar/app/keys"
	"belljar/guest/wire"
)

// Apps fold moves that come at once into one, and only begin or accept a drag
// after a round trip of their own. So a drag is paced like a quick hand's.
const (
	dragMoves   = 12 // at least this many, spread over the path by length
	dragFrameMS = 16
	dragDwellMS = 100 // after the press and before the drop
)

func move(to image.Point) wire.Input {
	return wire.Input{Kind: wire.InputMove, X: to.X, Y: to.Y}
}

func button(b wire.Button, down bool) wire.Input {
	return wire.Input{Kind: wire.InputButton, Button: b, Down: down}
}

// press pushes the keys down in order.
func press(chord []keys.Keysym) []wire.Input {
	inputs := make([]wire.Input, len(chord))
	for i, key := range chord {
		// Exact keeps a capital a capital when Caps Lock is on.
		inputs[i] = wire.Input{Kind: wire.InputKey, Keysym: uint32(key), Down: true, Exact: key.IsCapital()}
	}
	return inputs
}

// letGo undoes press, last key first.
func letGo(chord []keys.Keysym) []wire.Input {
	inputs := press(chord)
	for i := range inputs {
		inputs[i].Down = false
	}
	slices.Reverse(inputs)
	return inputs
}

// catchUp lets the app read what was sent, then gives it time to react.
func catchUp(ms int) []wire.Input {
	return []wire.Input{{Kind: wire.InputSync}, {Kind: wire.InputPause, MS: ms}}
}

func drag(path []image.Point, b wire.Button) []wire.Input {
	inputs := append([]wire.Input{move(path[0]), button(b, true)}, catchUp(dragDwellMS)...)
	for _, point := range interpolate(path) {
		inputs = append(append(inputs, move(point)), catchUp(dragFrameMS)...)
	}
	// A drop target accepts on the move after the one that entered it.
	inputs = append(inputs, catchUp(dragDwellMS)...)
	inputs = append(append(inputs, move(path[len(path)-1])), catchUp(dragDwellMS)...)
	return append(inputs, button(b, false))
}

// interpolate returns every point of the path after the first, with more on
// the straight lines between them.
func interpolate(path []image.Point) []image.Point {
	total := 0.0
	for i, to := range path[1:] {
		total += distance(path[i], to)
	}
	var points []image.Point
	for i, to := range path[1:] {
		from := path[i]
		if from == to {
			continue
		}
		moves := int(math.Ceil(dragMoves * distance(from, to) / total))
		for n := 1; n <= moves; n++ {
			points = append(points, from.Add(to.Sub(from).Mul(n).Div(moves)))
		}
	}
	return slices.Compact(points)
}

func distance(a, b image.Point) float64 {
	return math.Hypot(float64(b.X-a.X), float64(b.Y-a.Y))
}
