package fyneshell

import (
	"cmp"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

func (s *shell) ReviewWindow(model *tray.Review) tray.Window[tray.ReviewView] {
	return &pane[tray.ReviewView]{
		shell: s, title: "Review – Belljar", size: fyne.NewSize(980, 620), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.ReviewView)) { return buildReview(window, model) },
	}
}

func buildReview(window fyne.Window, model *tray.Review) (fyne.CanvasObject, func(tray.ReviewView)) {
	title, asOf, outcome, warning := heading(""), paragraph(""), paragraph(""), newWarning("")
	empty := &widget.Label{Alignment: fyne.TextAlignCenter, Wrapping: fyne.TextWrapWord}
	changes, detail := newChangeList(model), newDetailPane()
	split := container.NewHSplit(changes.list, detail.box)
	split.Offset = 0.4

	reload := iconButton("Check again", theme.ViewRefreshIcon(), model.Reload)
	update := iconButton("Send my own edits in", theme.UploadIcon(), model.Update)
	discard, undo := newButton("Discard all…", model.Discard), iconButton("", theme.ContentUndoIcon(), model.Undo)
	save := newButton("", model.Save)
	apply := mainButton("", model.Apply)

	tools := container.NewVBox(buttonRow(update, reload))
	head := container.NewVBox(container.NewBorder(nil, nil, nil, tools, tight(title, asOf)), warning.Container, widget.NewSeparator())
	foot := container.NewVBox(widget.NewSeparator(), outcome, buttonRow(newButton("Close", window.Close), discard, undo, layout.NewSpacer(), save, apply))
	content := container.NewBorder(head, foot, nil, nil, split, container.NewVBox(layout.NewSpacer(), empty, layout.NewSpacer()))

	return content, func(view tray.ReviewView) {
		title.SetText(view.Title)
		asOf.SetText(view.AsOf)
		warning.say(firstLines(view.Warnings))
		sayNotice(outcome, view.Outcome)
		split.Hidden, empty.Hidden = len(view.Rows) == 0, len(view.Rows) > 0
		empty.SetText(view.Empty)
		update.Hidden, undo.Hidden = !view.CanUpdate, view.Undo == ""
		save.Hidden = !slices.ContainsFunc(view.Rows, func(row tray.Row) bool { return row.Section == tray.SectionDownloads })
		undo.SetText(view.Undo)
		save.SetText(cmp.Or(view.Save, "Save downloads…"))
		apply.SetText(cmp.Or(view.Apply, "Apply changes"))
		for button, useful := range map[*pushButton]bool{
			reload: true, update: true, undo: true, discard: view.CanDiscard, save: view.Save != "", apply: view.Apply != "",
		} {
			enable(button, useful && !view.Busy)
		}
		head.Refresh()
		foot.Refresh()
		relayOut(head, foot, content)
		changes.show(view)
		detail.show(view.Detail)
	}
}

// firstLines keeps warnings from taking the room of the changes.
func firstLines(lines []string) string {
	const most = 3
	if len(lines) > most {
		lines = append(slices.Clone(lines[:most]), "There are more warnings than fit here.")
	}
	return strings.Join(lines, "\n")
}
