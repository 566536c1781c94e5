package fyneshell

import (
	"image"
	"image/color"
	"runtime"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"belljar/assets/icons"
	"belljar/ui/tray"
)

// iconSize is several times what a panel shows; scaling down smooths the edge.
const iconSize = 128

// appIcon is the program's own icon, for its windows and notifications.
func appIcon() fyne.Resource { return fyne.NewStaticResource("belljar.png", icons.PNG(256)) }

func drawIcons() (map[tray.Mood]fyne.Resource, error) { return trayIcons(runtime.GOOS), nil }

func trayIcons(goos string) map[tray.Mood]fyne.Resource {
	drawn := map[tray.Mood]fyne.Resource{}
	for mood, svg := range map[tray.Mood]struct{ coloured, template []byte }{
		tray.Idle:    {icons.Idle, icons.IdleTemplate},
		tray.Busy:    {icons.Busy, icons.BusyTemplate},
		tray.Trouble: {icons.Trouble, icons.TroubleTemplate},
	} {
		if goos == "darwin" {
			// Fyne hands a themed resource to the menu bar as a template.
			drawn[mood] = theme.NewThemedResource(fyne.NewStaticResource(string(mood)+".svg", svg.template))
			continue
		}
		img := icons.Draw(svg.coloured, iconSize)
		hardenEdge(img)
		drawn[mood] = fyne.NewStaticResource(string(mood)+".png", icons.Encode(img))
	}
	return drawn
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
