package fyneshell

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"

	"belljar/ui/tray"
)

func (s *shell) ConnectWindow(model *tray.Connecting) tray.Window[tray.ConnectView] {
	return &pane[tray.ConnectView]{
		shell: s, title: "Connect an AI app – Belljar", size: fyne.NewSize(formWidth, 520), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.ConnectView)) {
			return buildConnecting(window, model)
		},
	}
}

func buildConnecting(window fyne.Window, model *tray.Connecting) (fyne.CanvasObject, func(tray.ConnectView)) {
	clients, profiles := newDropDown(), newRadioGroup()
	clients.OnChanged = func(title string) { model.ChooseClient(slices.Index(clients.Options, title)) }
	profiles.changed = func() { model.ChooseProfile(profiles.picked) }
	status, warning, outcome := smallPrint(""), newWarning(""), paragraph("")
	disconnect := newButton("Disconnect", model.Disconnect)
	connect := mainButton("Connect", model.Connect)
	content := container.NewVBox(
		tight(heading("Which app should get a sandbox?"), paragraph("Its other settings stay as they are, and a backup is kept.")),
		container.NewPadded(clients), status,
		heading("What may its sandboxes reach?"), scrolling(profiles.box, profilesHeight),
		warning.Container, outcome, layout.NewSpacer(),
		buttonRow(disconnect, layout.NewSpacer(), newButton("Close", window.Close), connect))

	return content, func(view tray.ConnectView) {
		clients.Options, clients.Selected = view.Clients, view.Clients[view.Client]
		profiles.show(profileLabels(view.Profiles), view.Profile)
		status.SetText(view.Status)
		warning.say(strings.Join(view.Warnings, "\n"))
		sayNotice(outcome, view.Outcome)
		enable(connect, view.CanConnect)
		enable(disconnect, view.CanDisconnect)
		fitHeight(window, content, formWidth)
	}
}
