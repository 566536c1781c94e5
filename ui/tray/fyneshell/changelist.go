package fyneshell

import (
	"image/color"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

// changeList draws only the rows in sight, so it may hold any number.
type changeList struct {
	list *rowList
	rows []tray.Row
	// current is the path of the change that is looked at.
	current string
}

func newChangeList(model *tray.Review) *changeList {
	l := &changeList{}
	l.list = newRowList(
		func() int { return len(l.rows) },
		func() fyne.CanvasObject { return newChangeRow(model) },
		func(i widget.ListItemID, row fyne.CanvasObject) { row.(*changeRow).show(l.rows[i], l.current) })
	// The list's own selection goes by position, which changes; the rows draw ours.
	l.list.OnSelected = func(i widget.ListItemID) {
		l.list.Unselect(i)
		model.Look(l.rows[i])
	}
	return l
}

func (l *changeList) show(view tray.ReviewView) {
	current := ""
	if view.Detail != nil {
		current = view.Detail.Path
	}
	if current != l.current || !slices.Equal(view.Rows, l.rows) {
		l.rows, l.current = view.Rows, current
		l.list.Refresh()
	}
}

type changeRow struct {
	widget.BaseWidget
	row                   tray.Row
	back, badge           *canvas.Rectangle
	check                 *tickBox
	name, subtitle, marks *widget.Label
	content               *fyne.Container
}

func newChangeRow(model *tray.Review) *changeRow {
	r := &changeRow{
		back: &canvas.Rectangle{}, badge: &canvas.Rectangle{CornerRadius: 8},
		name:     &widget.Label{Truncation: fyne.TextTruncateEllipsis},
		subtitle: &widget.Label{Truncation: fyne.TextTruncateEllipsis, SizeName: theme.SizeNameCaptionText},
		marks:    &widget.Label{SizeName: theme.SizeNameCaptionText, TextStyle: fyne.TextStyle{Bold: true}},
	}
	r.check = newTickBox("", func(picked bool) { model.Pick(r.row, picked) })
	text := container.New(layout.NewCustomPaddedVBoxLayout(-2*theme.InnerPadding()), r.name, r.subtitle)
	badge := container.New(layout.NewCustomPaddedLayout(0, 0, 0, 12), container.NewCenter(container.NewStack(r.badge, r.marks)))
	room := &canvas.Rectangle{FillColor: color.Transparent}
	room.SetMinSize(r.check.MinSize())
	r.content = container.NewStack(r.back, container.NewBorder(nil, nil, container.NewStack(room, r.check), badge, text))
	r.ExtendBaseWidget(r)
	return r
}

func (r *changeRow) CreateRenderer() fyne.WidgetRenderer { return widget.NewSimpleRenderer(r.content) }

func (r *changeRow) show(row tray.Row, current string) {
	r.row = row
	r.back.FillColor, r.badge.FillColor = color.Transparent, color.Transparent
	switch row.Path {
	case "":
		r.back.FillColor = greyTint
	case current:
		r.back.FillColor = blueTint
	}
	if row.Marks != "" {
		if r.badge.FillColor = amberTint; row.Path == "" {
			r.badge.FillColor = blueTint
		}
	}
	r.name.Text, r.name.TextStyle.Bold = row.Name, row.Path == ""
	r.subtitle.Text, r.marks.Text, r.check.Checked = row.Subtitle, row.Marks, row.Picked
	r.check.Hidden = !row.CanPick
	r.content.Refresh()
}
