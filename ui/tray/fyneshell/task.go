package fyneshell

import (
	"cmp"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const taskWidth = 600

func (s *shell) TaskWindow(model *tray.NewTask) tray.Window[tray.TaskView] {
	return &pane[tray.TaskView]{
		shell: s, title: "Run a task – Belljar", size: fyne.NewSize(taskWidth, 500), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.TaskView)) { return buildTask(window, model) },
	}
}

func buildTask(window fyne.Window, model *tray.NewTask) (fyne.CanvasObject, func(tray.TaskView)) {
	prompt := newTextBox("Find the opening hours of the city library", 4)
	places, vendors := newDropDown(), newDropDown()
	key, name, address := newTextBox("", 1), newTextBox("", 1), newTextBox("", 1)
	key.Password = true
	fill := func(string) {
		model.Fill(tray.TaskForm{
			Place: places.SelectedIndex(), Vendor: vendors.SelectedIndex(), Prompt: prompt.Text, Key: key.Text, Model: name.Text, BaseURL: address.Text,
		})
	}
	prompt.OnChanged, places.OnChanged, key.OnChanged, name.OnChanged, address.OnChanged = fill, fill, fill, fill, fill
	vendors.OnChanged = func(string) {
		// One vendor's key must not go to another.
		for _, entry := range []*textBox{key, name, address} {
			entry.SetText("")
		}
		fill("")
	}
	remove := newButton("Remove key", model.RemoveKey)
	notice, warning, failure := smallPrint(""), newWarning(""), paragraph("")
	failure.Importance = widget.DangerImportance
	start := mainButton("Start", model.Start)
	fields := container.New(layout.NewFormLayout(),
		widget.NewLabel("In"), places, widget.NewLabel("AI company"), vendors, widget.NewLabel("Your key"), container.NewBorder(nil, nil, nil, remove, key),
		widget.NewLabel("Model"), name, widget.NewLabel("Its address"), address)
	below := container.NewVBox(container.NewPadded(fields), notice, warning.Container, failure,
		buttonRow(layout.NewSpacer(), newButton("Cancel", window.Close), start))
	content := container.NewBorder(heading("What should the agent do?"), below, nil, nil, container.NewPadded(prompt))

	return content, func(view tray.TaskView) {
		if places.Options == nil { // The form is the person's from here on.
			places.Options, places.Selected = view.Places, view.Places[view.Form.Place]
			vendors.Options, vendors.Selected = view.Vendors, view.Vendors[view.Form.Vendor]
		}
		key.PlaceHolder, name.PlaceHolder, address.PlaceHolder = "Paste your API key", view.Key.Model, view.Key.BaseURL
		if remove.Hidden = !view.Key.Stored; view.Key.Stored {
			key.PlaceHolder = "Stored; paste another to replace it"
		}
		notice.SetText("Your key, the task and the sandbox's screen go to " + cmp.Or(strings.TrimSpace(view.Form.BaseURL), view.Key.BaseURL) +
			", and that company bills you. The key never enters the sandbox.")
		warning.say(view.Warning)
		say(failure, view.Failure)
		enable(start, view.CanStart)
		relayOut(content, below)
		fitHeight(window, content, taskWidth)
	}
}
