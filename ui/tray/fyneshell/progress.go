package fyneshell

import (
	"fmt"
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

// gauge is a track, and a fill of so many percent. Fyne's own bar looks full while it is empty.
type gauge struct {
	box     *fyne.Container
	fill    *canvas.Rectangle
	percent int
}

const gaugeHeight = 12

func newGauge() *gauge {
	g := &gauge{fill: &canvas.Rectangle{CornerRadius: gaugeHeight / 2}}
	g.box = container.New(g, &canvas.Rectangle{FillColor: color.NRGBA{0x80, 0x88, 0x90, 0x50}, CornerRadius: gaugeHeight / 2}, g.fill)
	return g
}

func (g *gauge) show(percent int) {
	g.percent, g.fill.FillColor = percent, theme.Color(theme.ColorNamePrimary)
	g.box.Refresh()
}

func (*gauge) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.NewSquareSize(gaugeHeight) }

func (g *gauge) Layout(objects []fyne.CanvasObject, size fyne.Size) {
	for i, width := range []float32{size.Width, max(gaugeHeight, size.Width*float32(g.percent)/100)} {
		objects[i].Move(fyne.NewPos(0, (size.Height-gaugeHeight)/2))
		objects[i].Resize(fyne.NewSize(width, gaugeHeight))
	}
}

// meter is a gauge with its figure beside it.
type meter struct {
	box    *fyne.Container
	bar    *gauge
	figure *widget.Label
}

func newMeter() meter {
	m := meter{bar: newGauge(), figure: &widget.Label{Text: "100%", Alignment: fyne.TextAlignTrailing}}
	m.box = container.NewBorder(nil, nil, nil, container.NewGridWrap(m.figure.MinSize(), m.figure), m.bar.box)
	return m
}

func (m meter) show(percent int) {
	m.bar.show(percent)
	m.figure.SetText(fmt.Sprint(max(percent, 0), "%"))
}

func (s *shell) ProgressWindow(cancel func()) tray.Window[tray.Progress] {
	build := func(window fyne.Window) (fyne.CanvasObject, func(tray.Progress)) {
		title, step := heading(""), &widget.Label{Truncation: fyne.TextTruncateEllipsis}
		known, unknown := newMeter(), widget.NewProgressBarInfinite()
		content := container.NewVBox(tight(title, step), container.NewPadded(container.NewStack(known.box, unknown)),
			layout.NewSpacer(), buttonRow(layout.NewSpacer(), newButton("Cancel", window.Close)))
		return content, func(progress tray.Progress) {
			title.SetText(progress.Title)
			step.SetText(progress.Step)
			if known.box.Hidden = progress.Percent < 0; !known.box.Hidden {
				unknown.Hide()
			}
			known.show(progress.Percent)
		}
	}
	return &pane[tray.Progress]{shell: s, title: "Belljar", size: fyne.NewSize(dialogWidth, 180), build: build, closed: cancel}
}
