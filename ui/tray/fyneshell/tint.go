package fyneshell

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/assets/palette"
)

// Tints are see-through, so that each suits a light and a dark theme, and the
// text on them keeps the theme's own colour.
var (
	greyTint  = color.NRGBA{0x80, 0x88, 0x90, 0x1c}
	amberTint = color.NRGBA{0xff, 0xb0, 0x20, 0x48}
	greenTint = color.NRGBA{0x2e, 0xb8, 0x5c, 0x38}
	redTint   = color.NRGBA{0xf4, 0x43, 0x36, 0x34}
	blueTint  = color.NRGBA{0x29, 0x6f, 0xf6, 0x20}
	markTint  = palette.Accent.Faded(0x38).Dark
)

func tinted(tint color.Color, content fyne.CanvasObject) *fyne.Container {
	return container.NewStack(&canvas.Rectangle{FillColor: tint, CornerRadius: 8}, content)
}

func card(content fyne.CanvasObject) *fyne.Container {
	outline := &canvas.Rectangle{StrokeColor: color.NRGBA{0x80, 0x88, 0x90, 0x70}, StrokeWidth: 1, CornerRadius: 8}
	return container.NewPadded(container.NewStack(outline, container.NewPadded(content)))
}

// warning is a paragraph on amber, which shows only while it has text.
type warning struct {
	*fyne.Container
	label *widget.Label
}

func newWarning(text string) warning {
	label := paragraph("")
	sign := container.NewVBox(container.NewPadded(container.NewPadded(widget.NewIcon(theme.WarningIcon()))))
	w := warning{container.NewPadded(tinted(amberTint, container.NewBorder(nil, nil, sign, nil, label))), label}
	w.say(text)
	return w
}

func (w warning) say(text string) {
	w.Hidden = text == ""
	w.label.SetText(text)
}
