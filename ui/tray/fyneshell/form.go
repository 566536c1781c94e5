package fyneshell

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const formWidth = 560

func (s *shell) FormWindow(model *tray.Filling) tray.Window[tray.Form] {
	return &pane[tray.Form]{
		shell: s, title: "Belljar", size: fyne.NewSize(formWidth, 200), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.Form)) { return buildForm(window, model) },
	}
}

func buildForm(window fyne.Window, model *tray.Filling) (fyne.CanvasObject, func(tray.Form)) {
	var readers []func()
	title, text, failure := heading(""), paragraph(""), paragraph("")
	failure.Importance = widget.DangerImportance
	confirm := mainButton("", nil)
	confirm.OnTapped = func() {
		confirm.Disable() // The fields are the model's now.
		for _, read := range readers {
			read()
		}
		model.Submit()
	}
	fields := container.New(layout.NewFormLayout())
	content := container.NewVBox(tight(title, text), container.NewPadded(fields), failure, layout.NewSpacer(),
		buttonRow(layout.NewSpacer(), newButton("Cancel", window.Close), confirm))

	return content, func(form tray.Form) {
		if readers == nil { // The form is the person's from here on.
			window.SetTitle(form.Title + " – Belljar")
			title.SetText(form.Title)
			text.SetText(form.Text)
			confirm.SetText(form.Confirm)
			for _, field := range form.Fields {
				input, read := newInput(field, func() { confirm.Tapped(nil) })
				fields.Add(widget.NewLabel(field.Label))
				fields.Add(input)
				readers = append(readers, read)
			}
			window.Canvas().FocusNext()
		}
		say(failure, form.Failure)
		enable(confirm, !form.Busy)
		fitHeight(window, content, formWidth)
	}
}

// newInput also returns what copies the answer into the field.
func newInput(field *tray.Field, submit func()) (input fyne.CanvasObject, read func()) {
	switch field.Kind {
	case tray.OneOfField:
		group := newRadioGroup()
		group.show(field.Options, slices.Index(field.Options, field.Picked[0]))
		return group.box, func() { field.Picked = []string{field.Options[group.picked]} }
	case tray.TickField:
		return newTicks(field)
	}
	lines := 1
	if field.Kind == tray.LinesField {
		lines = 3
	}
	box := newTextBox(field.Example, lines)
	box.Text, box.Password = field.Text, field.Kind == tray.HiddenField
	if lines == 1 {
		box.OnSubmitted = func(string) { submit() }
	}
	return box, func() { field.Text = box.Text }
}

func newTicks(field *tray.Field) (input fyne.CanvasObject, read func()) {
	const mostHeight = 90
	list := container.New(layout.NewCustomPaddedVBoxLayout(0))
	for _, option := range field.Options {
		box := newTickBox(option, nil)
		box.Checked = slices.Contains(field.Picked, option)
		list.Add(box)
	}
	return scrolling(list, mostHeight), func() {
		field.Picked = nil
		for _, object := range list.Objects {
			if box := object.(*tickBox); box.Checked {
				field.Picked = append(field.Picked, box.Text)
			}
		}
	}
}
