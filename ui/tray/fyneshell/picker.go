package fyneshell

import (
	"slices"
	"time"
	"unicode/utf8"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

func (s *shell) PickerWindow(model *tray.Picker) tray.Window[tray.PickerView] {
	return &pane[tray.PickerView]{
		shell: s, title: "Choose a folder – Belljar", size: fyne.NewSize(680, 500), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.PickerView)) { return buildPicker(window, model) },
	}
}

func buildPicker(window fyne.Window, model *tray.Picker) (fyne.CanvasObject, func(tray.PickerView)) {
	var shown tray.PickerView
	open := opener(model.Open, time.Now)
	title, notice, address := heading(""), paragraph(""), newTextBox("", 1)
	address.OnSubmitted = model.Go
	places, listing := container.NewVBox(), container.NewStack()
	top := container.NewVBox(title, container.NewPadded(container.NewBorder(nil, nil, iconButton("Up", theme.MoveUpIcon(), model.Up), nil, address)))
	bottom := container.NewVBox(notice, buttonRow(newButton("New folder…", model.NewFolder), layout.NewSpacer(),
		newButton("Cancel", window.Close), mainButton("Choose this folder", func() { model.Choose(address.Text) })))
	left := container.NewPadded(container.NewVScroll(places))
	content := container.New(layout.NewBorderLayout(top, bottom, left, nil), top, left, container.NewPadded(listing), bottom) // Tab goes in this order.

	return content, func(view tray.PickerView) {
		if shown.Title == "" {
			title.SetText(view.Title)
			for _, place := range view.Places {
				places.Add(newButton(place.Label, func() { model.Open(place.Path) }))
			}
		}
		if view.Folder != shown.Folder || !slices.Equal(view.Inside, shown.Inside) {
			// Only a new list starts with the keyboard at its top.
			list := folderList(view.Inside, open)
			_, browsing := window.Canvas().Focused().(*rowList)
			listing.Objects = []fyne.CanvasObject{list}
			listing.Refresh()
			if browsing || shown.Folder.Path == "" {
				window.Canvas().Focus(list)
			}
		}
		if view.Folder != shown.Folder || view.Notice == (tray.Notice{}) {
			address.SetText(view.Folder.Label)
			address.CursorColumn = utf8.RuneCountInString(address.Text)
			address.Refresh()
		}
		shown = view
		sayNotice(notice, view.Notice)
		relayOut(content, top, bottom)
	}
}

// doubleClick is the longest of the systems' defaults.
const doubleClick = 500 * time.Millisecond

// opener drops the second half of a double click, which lands on the next folder's list.
func opener(open func(path string), now func() time.Time) func(path string, typed bool) {
	var clicked time.Time
	return func(path string, typed bool) {
		if typed {
			open(path)
		} else if now().Sub(clicked) > doubleClick {
			clicked = now()
			open(path)
		}
	}
}

func folderList(folders []tray.Place, open func(path string, typed bool)) *rowList {
	list := newRowList(
		func() int { return len(folders) },
		func() fyne.CanvasObject {
			name := &widget.Label{Truncation: fyne.TextTruncateEllipsis}
			return container.NewBorder(nil, nil, container.NewPadded(widget.NewIcon(theme.FolderIcon())), nil, name)
		},
		func(i widget.ListItemID, row fyne.CanvasObject) {
			row.(*fyne.Container).Objects[0].(*widget.Label).SetText(folders[i].Label)
		})
	list.OnSelected = func(i widget.ListItemID) {
		list.Unselect(i)
		open(folders[i].Path, list.typing)
	}
	return list
}
