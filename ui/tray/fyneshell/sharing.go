package fyneshell

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const sharingAdvice = "The sandbox gets a copy, without files that are known to hold passwords or keys. " +
	"Your own folder changes only when you review and apply."

const profilesHeight = 190

func profileLabels(options []tray.ProfileOption) (labels []string) {
	for _, option := range options {
		labels = append(labels, option.Label)
	}
	return labels
}

func (s *shell) SetupWindow(model *tray.Setup) tray.Window[tray.SetupView] {
	return &pane[tray.SetupView]{
		shell: s, title: "Belljar", size: fyne.NewSize(formWidth, 300), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.SetupView)) {
			return buildSetup(window, model)
		},
	}
}

func buildSetup(window fyne.Window, model *tray.Setup) (fyne.CanvasObject, func(tray.SetupView)) {
	var options []tray.ProfileOption
	systems, profiles := newDropDown(), newRadioGroup()
	folder, readOnly := newTextBox("No folder", 1), newTickBox("Read only: the sandbox cannot change its copy", nil)
	keep := newTickBox("Keep the sandbox when Belljar quits", nil)
	fill := func() {
		form := tray.SetupForm{System: systems.SelectedIndex(), Folder: folder.Text, ReadOnly: readOnly.Checked, Keep: keep.Checked}
		if profiles.picked >= 0 {
			form.Profile = options[profiles.picked].Name
		}
		model.Fill(form)
	}
	profiles.changed, folder.OnChanged, readOnly.OnChanged = fill, func(string) { fill() }, func(bool) { fill() }
	systems.OnChanged, keep.OnChanged, folder.OnSubmitted = folder.OnChanged, readOnly.OnChanged, func(string) { model.Confirm() }
	choose := newButton("Choose…", func() {
		model.ChooseFolder(func(path string) { fyne.Do(func() { folder.SetText(path) }) })
	})
	kind := container.NewCenter(&widget.Label{Text: "Which system?", TextStyle: fyne.TextStyle{Bold: true}})
	reach := container.NewVBox(container.NewBorder(nil, nil, kind, nil, container.NewPadded(systems)), heading("What may it reach?"), scrolling(profiles.box, profilesHeight))
	warning, failure := newWarning(""), paragraph("")
	confirm := mainButton("", model.Confirm)
	content := container.NewVBox(reach,
		tight(heading("Which folder may it work on?"), paragraph(sharingAdvice)),
		container.NewPadded(container.NewBorder(nil, nil, nil, choose, folder)), readOnly,
		warning.Container, failure, layout.NewSpacer(),
		container.NewHBox(keep, layout.NewSpacer(), buttonRow(newButton("Cancel", window.Close), confirm)))

	return content, func(view tray.SetupView) {
		if confirm.Text == "" { // The form is the person's from here on.
			window.SetTitle(view.Title + " – Belljar")
			options, reach.Hidden = view.Profiles, len(view.Profiles) == 0
			keep.Hidden = reach.Hidden
			profiles.show(profileLabels(options), slices.IndexFunc(options, func(o tray.ProfileOption) bool { return o.Name == view.Form.Profile }))
			if systems.Options = view.Systems; len(view.Systems) > 0 {
				systems.Selected = view.Systems[view.Form.System]
			}
			confirm.SetText(view.Confirm)
		}
		warning.say(strings.Join(view.Warnings, "\n"))
		failure.Importance = widget.DangerImportance
		say(failure, view.Failure)
		enable(confirm, view.CanConfirm)
		fitHeight(window, content, formWidth)
	}
}
