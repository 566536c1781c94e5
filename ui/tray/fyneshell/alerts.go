package fyneshell

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const alertsAdvice = "If you did not expect these, the agent may have been misled by something it read. " +
	"You can suspend or delete its sandbox in Belljar's window, or stop all agents."

func (s *shell) AlertsWindow(model *tray.Alerts) tray.Window[[]tray.Alert] {
	build := func(window fyne.Window) (fyne.CanvasObject, func([]tray.Alert)) {
		list := container.NewVBox()
		scroll := container.NewVScroll(list)
		foot := container.NewVBox(widget.NewSeparator(),
			buttonRow(layout.NewSpacer(), newButton("Close", window.Close), newButton("Clear alerts", model.Clear)))
		content := container.NewBorder(paragraph(alertsAdvice), foot, nil, nil, scroll)
		var shown []tray.Alert
		return content, func(alerts []tray.Alert) {
			if slices.Equal(alerts, shown) {
				return
			}
			shown, list.Objects = alerts, nil
			for _, alert := range alerts {
				list.Objects = append(list.Objects, alertCard(model, alert))
			}
			relayOut(content, list)
			scroll.Refresh()
		}
	}
	return &pane[[]tray.Alert]{shell: s, title: "Alerts – Belljar", size: fyne.NewSize(620, 480), build: build, closed: model.Closed}
}

func alertCard(model *tray.Alerts, alert tray.Alert) fyne.CanvasObject {
	timeline := newButton("Show timeline", func() { model.ShowTimeline(alert) })
	if alert.Gone {
		alert.When += ". The sandbox has been deleted."
	}
	foot := container.NewBorder(nil, nil, nil, container.NewPadded(buttonRow(timeline)), container.NewVBox(layout.NewSpacer(), smallPrint(alert.When)))
	return card(tight(heading(alert.Title), paragraph(alert.Detail), foot))
}

// Notify is called off Fyne's thread, as it may wait for the desktop.
func (s *shell) Notify(title, text string) {
	go s.app.SendNotification(fyne.NewNotification(title, text))
}
