package fyneshell

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
)

// flow lays buttons out from left to right, in as many rows as they need. Like
// wrapped text, it knows its height only once it has been given its width.
type flow struct{ height float32 }

func (f *flow) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	gap := 1.5 * theme.Padding()
	var at fyne.Position
	f.height = 0
	for _, object := range objects {
		need := object.MinSize()
		if at.X > 0 && at.X+need.Width > size.Width {
			at = fyne.NewPos(0, f.height+gap)
		}
		object.Move(at)
		object.Resize(need)
		at.X, f.height = at.X+need.Width+gap, max(f.height, at.Y+need.Height)
	}
}

func (f *flow) MinSize(objects []fyne.CanvasObject) fyne.Size {
	size := fyne.NewSize(0, f.height)
	for _, object := range objects {
		size = size.Max(object.MinSize())
	}
	return size
}
