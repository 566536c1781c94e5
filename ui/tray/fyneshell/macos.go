package fyneshell

import (
	"fmt"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/app/client"
	"belljar/ui/tray"
)

func (s *shell) MacSetupWindow(model *tray.MacSetup) tray.Window[tray.MacSetupView] {
	return &pane[tray.MacSetupView]{
		shell: s, title: "Set up macOS – Belljar", size: fyne.NewSize(560, 300), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.MacSetupView)) {
			return buildMacSetup(window, model)
		},
	}
}

func buildMacSetup(window fyne.Window, model *tray.MacSetup) (fyne.CanvasObject, func(tray.MacSetupView)) {
	var shown tray.MacSetupView
	title, text, failure := heading(""), paragraph(""), paragraph("")
	failure.Importance = widget.DangerImportance
	form, drawForm := macForm(model)
	work, drawWork := macWork()
	confirm := mainButton("", func() { model.Confirm(shown.Stage) })
	cancel := newButton("", model.Cancel)
	content := container.NewVBox(tight(title, text), form, work, failure, layout.NewSpacer(), buttonRow(layout.NewSpacer(), cancel, confirm))

	return content, func(view tray.MacSetupView) {
		shown = view
		title.SetText(view.Title)
		text.SetText(view.Text)
		form.Hidden, work.Hidden, confirm.Hidden = view.Stage != tray.MacChoosing, view.Stage != tray.MacWorking, view.Confirm == ""
		drawForm(view)
		drawWork(view.Progress)
		say(failure, view.Failure)
		cancel.SetText(view.Cancel)
		confirm.SetText(view.Confirm)
		enable(confirm, view.CanConfirm)
		relayOut(content, work)
		content.Refresh()
		window.Resize(fyne.NewSize(window.Canvas().Size().Width, max(300, window.Content().MinSize().Height+8)))
	}
}

func macForm(model *tray.MacSetup) (*fyne.Container, func(tray.MacSetupView)) {
	var options []tray.MacOption
	sources, entry := newRadioGroup(), newTextBox("", 1)
	fill := func() {
		model.Fill(tray.MacForm{Source: options[sources.picked].Source, Text: entry.Text})
	}
	return container.NewVBox(sources.box, container.NewPadded(entry)), func(view tray.MacSetupView) {
		if options == nil { // The form is the person's from here on.
			options = view.Options
			var labels []string
			for _, option := range options {
				labels = append(labels, option.Label)
			}
			sources.show(labels, slices.IndexFunc(options, func(o tray.MacOption) bool { return o.Source == view.Form.Source }))
			entry.SetText(view.Form.Text)
			sources.changed, entry.OnChanged = fill, func(string) { fill() }
		}
		entry.Hidden = view.Asks == ""
		entry.SetPlaceHolder(view.Asks)
	}
}

func macWork() (*fyne.Container, func(client.Progress)) {
	step, bar := paragraph(""), newMeter()
	steps := tight()
	// A window of a virtual machine takes no paste, so the password is there to be read.
	account := &widget.Label{TextStyle: fyne.TextStyle{Monospace: true}}
	guide := container.NewVBox(steps, container.NewPadded(tinted(greyTint, account)))
	return container.NewVBox(guide, step, container.NewPadded(bar.box)), func(p client.Progress) {
		step.SetText(p.Step)
		bar.show(p.Percent)
		if guide.Hidden = p.Guide == nil; guide.Hidden {
			return
		}
		steps.RemoveAll()
		for i, text := range p.Guide.Steps {
			steps.Add(container.NewBorder(nil, nil, widget.NewLabel(fmt.Sprintf("%d.", i+1)), nil, paragraph(text)))
		}
		account.SetText("Name:     " + p.Guide.Username + "\nPassword: " + p.Guide.Password)
	}
}
