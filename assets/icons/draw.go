package icons

import (
	"bytes"
	"image"
	"image/png"

	"github.com/fyne-io/oksvg"
	"github.com/srwiley/rasterx"
)

// Draw renders one of this package's icons as a square. It panics on an SVG that it cannot read.
func Draw(svg []byte, size int) *image.NRGBA { return draw(svg, size, 0) }

// Encode returns a drawing as a PNG file.
func Encode(img *image.NRGBA) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, img) // Only an empty image or the writer can fail.
	return out.Bytes()
}

// PNG returns the program's icon at a size, as Linux and Windows show it.
func PNG(size int) []byte { return appPNG(size, 0) }

func appPNG(size, margin int) []byte {
	if size <= 32 {
		return Encode(draw(small, size, margin))
	}
	return Encode(draw(App, size, margin))
}

func draw(svg []byte, size, margin int) *image.NRGBA {
	icon, err := oksvg.ReadIconStream(bytes.NewReader(svg), oksvg.StrictErrorMode)
	if err != nil {
		panic(err)
	}
	side := float64(size - 2*margin)
	icon.SetTarget(float64(margin), float64(margin), side, side)
	// Strokes are not scaled with the rest.
	for i := range icon.SVGPaths {
		icon.SVGPaths[i].LineWidth *= side / icon.ViewBox.W
	}
	img := image.NewNRGBA(image.Rect(0, 0, size, size))
	icon.Draw(rasterx.NewDasher(size, size, rasterx.NewScannerGV(size, size, img, img.Bounds())), 1)
	return img
}
