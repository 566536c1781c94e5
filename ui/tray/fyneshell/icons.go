package fyneshell

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"

	"fyne.io/fyne/v2"
	"github.com/fyne-io/oksvg"
	"github.com/srwiley/rasterx"

	"belljar/assets/icons"
	"belljar/ui/tray"
)

// iconSize is several times what a panel shows; scaling down smooths the edge.
const iconSize = 128

func drawIcons() (map[tray.Mood]fyne.Resource, error) {
	drawn := map[tray.Mood]fyne.Resource{}
	for mood, svg := range map[tray.Mood][]byte{tray.Idle: icons.Idle, tray.Busy: icons.Busy, tray.Trouble: icons.Trouble} {
		data, err := rasterise(svg)
		if err != nil {
			return nil, fmt.Errorf("drawing the %s icon: %w", mood, err)
		}
		drawn[mood] = fyne.NewStaticResource(string(mood)+".png", data)
	}
	return drawn, nil
}

// rasterise makes a PNG, since trays take no SVG.
func rasterise(svg []byte) ([]byte, error) {
	icon, err := oksvg.ReadIconStream(bytes.NewReader(svg), oksvg.StrictErrorMode)
	if err != nil {
		return nil, err
	}
	img := image.NewNRGBA(image.Rect(0, 0, iconSize, iconSize))
	icon.SetTarget(0, 0, iconSize, iconSize)
	// Strokes are not scaled with the rest.
	for i := range icon.SVGPaths {
		icon.SVGPaths[i].LineWidth *= iconSize / icon.ViewBox.W
	}
	icon.Draw(rasterx.NewDasher(iconSize, iconSize, rasterx.NewScannerGV(iconSize, iconSize, img, img.Bounds())), 1)
	hardenEdge(img)
	var out bytes.Buffer
	err = png.Encode(&out, img)
	return out.Bytes(), err
}

// hardenEdge leaves no pixel partly transparent: on Linux, Fyne's tray turns
// those into random colours.
func hardenEdge(img *image.NRGBA) {
	for y := range iconSize {
		for x := range iconSize {
			pixel := img.NRGBAAt(x, y)
			if pixel.A < 0x80 {
				pixel = color.NRGBA{}
			} else {
				pixel.A = 0xff
			}
			img.SetNRGBA(x, y, pixel)
		}
	}
}
