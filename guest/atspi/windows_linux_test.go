package atspi

import (
	"image"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWhatIsUncoveredIsInSightAndNothingElseIsLost(t *testing.T) {
	n := rapid.IntRange(0, 12)
	boxes := rapid.Custom(func(t *rapid.T) image.Rectangle {
		return image.Rect(n.Draw(t, "x"), n.Draw(t, "y"), n.Draw(t, "x"), n.Draw(t, "y"))
	})
	rapid.Check(t, func(t *rapid.T) {
		r, covers := boxes.Draw(t, "box"), rapid.SliceOfN(boxes, 0, 3).Draw(t, "covers")
		seen := uncovered(r, covers)
		if !seen.In(r) || slices.ContainsFunc(covers, seen.Overlaps) {
			t.Fatalf("%v is not in sight", seen)
		}
		for i := range area(r) {
			if p := r.Min.Add(image.Pt(i%r.Dx(), i/r.Dx())); seen.Empty() && !slices.ContainsFunc(covers, p.In) {
				t.Fatalf("%v is in sight", p)
			}
		}
	})
}
