package fyneshell

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const codeSize = 12

var (
	codeStyle = fyne.TextStyle{Monospace: true}
	lineTints = [...]color.Color{tray.LineSame: color.Transparent, tray.LineAdded: greenTint, tray.LineRemoved: redTint, tray.LineNote: greyTint}
)

// detailPane shows one change. It is also the layout of its lines, so as to fold
// them anew when its width changes.
type detailPane struct {
	box     *fyne.Container
	title   *widget.Label
	warning warning
	list    *rowList

	detail  *tray.Detail
	columns int
	folded  []tray.DiffLine
}

func newDetailPane() *detailPane {
	d := &detailPane{title: heading(""), warning: newWarning(""), detail: &tray.Detail{}}
	d.list = newRowList(func() int { return len(d.folded) }, newCodeLine, func(i widget.ListItemID, object fyne.CanvasObject) {
		parts := object.(*fyne.Container).Objects
		parts[0].(*fyne.Container).Objects[0].(*canvas.Rectangle).FillColor = lineTints[d.folded[i].Kind]
		text := parts[1].(*fyne.Container).Objects[0].(*canvas.Text)
		text.Text, text.Color = d.folded[i].Text, theme.Color(theme.ColorNameForeground)
		object.Refresh()
	})
	d.list.HideSeparators = true
	d.list.OnSelected = d.list.Unselect
	d.box = container.NewBorder(tight(d.title, d.warning.Container), nil, nil, nil, container.NewPadded(container.New(d, d.list)))
	return d
}

func newCodeLine() fyne.CanvasObject {
	// The tint reaches into the gap that a list leaves between its rows.
	half := theme.Padding() / 2
	return container.NewStack(
		container.New(layout.NewCustomPaddedLayout(-half, -half, 0, 0), &canvas.Rectangle{}),
		container.New(layout.NewCustomPaddedLayout(0, 0, 6, 0), &canvas.Text{Text: " ", TextSize: codeSize, TextStyle: codeStyle}))
}

func (d *detailPane) show(detail *tray.Detail) {
	if detail == d.detail {
		return
	}
	if d.detail = detail; detail == nil {
		d.detail = &tray.Detail{}
	}
	say(d.title, d.detail.Title)
	d.warning.say(d.detail.Warning)
	d.fold()
	d.list.ScrollToTop()
	d.box.Refresh()
	relayOut(d.box)
}

func (d *detailPane) fold() {
	d.folded = tray.Fold(d.detail.Lines, max(d.columns, 20))
	d.list.Refresh()
}

func (d *detailPane) Layout(_ []fyne.CanvasObject, size fyne.Size) {
	d.list.Resize(size)
	column := fyne.MeasureText("0123456789", codeSize, codeStyle).Width / 10
	if columns := int((size.Width - 24) / column); columns != d.columns {
		d.columns = columns
		d.fold()
	}
}

func (d *detailPane) MinSize([]fyne.CanvasObject) fyne.Size { return fyne.NewSize(240, 80) }
