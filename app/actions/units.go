package actions

import (
	"image"
	"math"

	"belljar/app/client"
	"belljar/app/fault"
)

// Failure is the error that stopped a batch, or nil.
func Failure(results []client.ActionResult) error {
	if n := len(results); n > 0 && !results[n-1].OK {
		return fault.New(fault.Code(results[n-1].Code), "%s", results[n-1].Error)
	}
	return nil
}

// Direction is a scroll of one notch that way.
func Direction(name string) (image.Point, error) {
	way, ok := map[string]image.Point{"up": {Y: -1}, "down": {Y: 1}, "left": {X: -1}, "right": {X: 1}}[fold(name)]
	if !ok {
		return way, invalid("The direction must be up, down, left or right, not %.40q.", name)
	}
	return way, nil
}

// pixelsPerNotch is what the vendors' own samples take a notch of the wheel to scroll.
const pixelsPerNotch = 100

// Notches turns a distance in pixels into the nearest scroll that goes anywhere.
func Notches(pixels float64) int {
	if pixels == 0 {
		return 0
	}
	return int(math.Copysign(min(max(math.Round(math.Abs(pixels)/pixelsPerNotch), 1), math.MaxInt32), pixels))
}
