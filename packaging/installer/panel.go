package installer

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"

	"golang.org/x/image/bmp"

	"belljar/assets/icons"
)

// panel is the picture beside the Windows installer's first and last pages, at
// twice their size for a sharp screen.
func panel() []byte {
	const width, height, icon = 2 * 164, 2 * 314, 2 * 112
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(color.White), image.Point{}, draw.Src)
	corner := image.Pt((width-icon)/2, (width-icon)/2)
	draw.Draw(picture, picture.Bounds().Add(corner), icons.Draw(icons.App, icon), image.Point{}, draw.Over)
	var file bytes.Buffer
	_ = bmp.Encode(&file, picture) // A buffer takes it all.
	return file.Bytes()
}
