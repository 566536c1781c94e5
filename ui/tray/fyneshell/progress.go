package fyneshell

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

// meter is a progress bar with its figure beside it. On the bar, no one colour
// could be read against both the full and the empty part.
type meter struct {
	box    *fyne.Container
	bar    *widget.ProgressBar
	figure *widget.Label
}

func newMeter() meter {
	m := meter{bar: widget.NewProgressBar(), figure: &widget.Label{Text: "100%", Alignment: fyne.TextAlignTrailing}}
	m.bar.TextFormatter = func() string { return "" }
	m.box = container.NewBorder(nil, nil, nil, container.NewGridWrap(m.figure.MinSize(), m.figure), m.bar)
	return m
}

func (m meter) show(percent int) {
	m.bar.SetValue(float64(percent) / 100)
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
