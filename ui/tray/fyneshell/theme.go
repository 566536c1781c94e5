package fyneshell

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"
)

// legible is Fyne's theme, in which an empty tick box and the text of a disabled
// button can hardly be seen, with those two made stronger.
type legible struct{ fyne.Theme }

func (l legible) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	if name == theme.ColorNameInputBorder || name == theme.ColorNameDisabled {
		return color.NRGBA{0x80, 0x86, 0x8e, 0xff}
	}
	return l.Theme.Color(name, variant)
}
