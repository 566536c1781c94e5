package fyneshell

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"belljar/assets/palette"
)

// legible is Fyne's theme in Belljar's colours, and with the viewer's corners.
type legible struct{ fyne.Theme }

var themeColours = map[fyne.ThemeColorName]palette.Colour{
	theme.ColorNameBackground:          palette.Surface,
	theme.ColorNameMenuBackground:      palette.Surface,
	theme.ColorNameOverlayBackground:   palette.Surface,
	theme.ColorNameHeaderBackground:    palette.Back,
	theme.ColorNameButton:              palette.Edge.Faded(0x38),
	theme.ColorNameDisabledButton:      palette.Edge.Faded(0x18),
	theme.ColorNameInputBackground:     palette.Hover,
	theme.ColorNameInputBorder:         palette.Edge,
	theme.ColorNameSeparator:           palette.Line,
	theme.ColorNameForeground:          palette.Text,
	theme.ColorNamePlaceHolder:         palette.Soft,
	theme.ColorNameDisabled:            palette.Edge,
	theme.ColorNamePrimary:             palette.Accent,
	theme.ColorNameHyperlink:           palette.Accent,
	theme.ColorNameSelection:           palette.Accent.Faded(0x38),
	theme.ColorNameSuccess:             palette.Good,
	theme.ColorNameError:               palette.Bad,
	theme.ColorNameWarning:             palette.Warn,
	theme.ColorNameForegroundOnPrimary: palette.Surface,
	theme.ColorNameForegroundOnSuccess: palette.Surface,
	theme.ColorNameForegroundOnError:   palette.Surface,
	theme.ColorNameForegroundOnWarning: palette.Surface,
	// Fyne shows the keyboard's place by laying this over a button, so it must differ from every button's colour.
	theme.ColorNameFocus: {Light: color.NRGBA{0x2a, 0xb8, 0xd8, 0x68}, Dark: color.NRGBA{0x1c, 0x8c, 0xe0, 0x80}},
}

func (l legible) Color(name fyne.ThemeColorName, variant fyne.ThemeVariant) color.Color {
	colour, ours := themeColours[name]
	switch {
	case !ours:
		return l.Theme.Color(name, variant)
	case variant == theme.VariantLight:
		return colour.Light
	}
	return colour.Dark
}

func (l legible) Size(name fyne.ThemeSizeName) float32 {
	if name == theme.SizeNameInputRadius {
		return 8
	}
	return l.Theme.Size(name)
}
