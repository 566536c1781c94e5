package fyneshell

import (
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const connectWidth = 560

func (s *shell) ConnectWindow(model *tray.Connecting) tray.Window[tray.ConnectView] {
	return &pane[tray.ConnectView]{
		shell: s, title: "Connect an AI app – Belljar", size: fyne.NewSize(connectWidth, 520), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.ConnectView)) {
			return buildConnecting(window, model)
		},
	}
}

func buildConnecting(window fyne.Window, model *tray.Connecting) (fyne.CanvasObject, func(tray.ConnectView)) {
	clients, profiles := newDropDown(), &widget.RadioGroup{Required: true}
	clients.OnChanged = func(title string) { model.ChooseClient(slices.Index(clients.Options, title)) }
	profiles.OnChanged = func(label string) { model.ChooseProfile(slices.Index(profiles.Options, label)) }
	scroll := container.NewVScroll(profiles)
	status, warning, outcome := smallPrint(""), newWarning(""), paragraph("")
	disconnect := newButton("Disconnect", model.Disconnect)
	connect := mainButton("Connect", model.Connect)
	content := container.NewVBox(
		tight(heading("Which app should get a sandbox?"), paragraph("Its other settings stay as they are, and a backup is kept.")),
		container.NewPadded(clients), status,
		heading("What may its sandboxes reach?"), scroll,
		warning.Container, outcome, layout.NewSpacer(),
		buttonRow(disconnect, layout.NewSpacer(), newButton("Close", window.Close), connect))

	return content, func(view tray.ConnectView) {
		clients.Options, clients.Selected, profiles.Options = view.Clients, view.Clients[view.Client], nil
		for _, option := range view.Profiles {
			profiles.Options = append(profiles.Options, option.Label)
		}
		profiles.Selected = profiles.Options[view.Profile]
		profiles.Refresh()
		scroll.SetMinSize(fyne.NewSize(0, min(profiles.MinSize().Height, 190)))
		status.SetText(view.Status)
		warning.say(strings.Join(view.Warnings, "\n"))
		sayNotice(outcome, view.Outcome)
		enable(connect, view.CanConnect)
		enable(disconnect, view.CanDisconnect)
		// Until the window is shown, its content is as narrow as can be, and so too tall.
		content.Resize(content.Size().Max(fyne.NewSize(connectWidth-4*theme.Padding(), 0)))
		fitHeight(window, content)
	}
}
