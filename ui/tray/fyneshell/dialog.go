package fyneshell

import (
	"fmt"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

const dialogWidth = 460

// showDialog opens a window of its own. The first call of answer is the answer;
// closing the window in any other way than by confirming is a no.
func showDialog(app fyne.App, dialog tray.Dialog, answer func(yes bool)) fyne.Window {
	window := app.NewWindow("Belljar")
	window.SetOnClosed(func() { answer(false) })
	details, scroll := dialogDetails(dialog.Details)
	window.Canvas().SetOnTypedKey(dialogKeys(window, scroll))

	// Text that can be selected would take the focus, and swallow Escape.
	window.Canvas().AddShortcut(&fyne.ShortcutCopy{}, func(fyne.Shortcut) {
		app.Clipboard().SetContent(strings.TrimSpace(dialog.Title + "\n" + dialog.Text + "\n" + dialog.Details))
	})

	title, text := heading(dialog.Title), paragraph(dialog.Text)
	buttons := container.NewHBox(layout.NewSpacer())
	for _, button := range dialogButtons(app, window, dialog, answer) {
		buttons.Add(button)
	}
	content := container.NewPadded(container.NewVBox(title, text, dialogChoice(dialog.Selection), details, layout.NewSpacer(), container.NewPadded(buttons)))
	window.SetContent(content)

	// Wrapped text knows its height only once it has its width.
	window.SetPadded(false)
	for range 2 {
		content.Resize(fyne.NewSize(dialogWidth, 0))
		content.Refresh()
	}
	window.Resize(fyne.NewSize(dialogWidth, content.MinSize().Height))
	window.CenterOnScreen()
	window.Show()
	return window
}

// dialogKeys lets the arrows scroll the details, which take no focus.
func dialogKeys(window fyne.Window, details *container.Scroll) func(*fyne.KeyEvent) {
	steps := map[fyne.KeyName]float32{fyne.KeyUp: 40, fyne.KeyDown: -40, fyne.KeyPageUp: 160, fyne.KeyPageDown: -160}
	return func(key *fyne.KeyEvent) {
		if key.Name == fyne.KeyEscape {
			window.Close()
		} else if step, scrolls := steps[key.Name]; scrolls {
			details.Scrolled(&fyne.ScrollEvent{Scrolled: fyne.Delta{DY: step}})
		}
	}
}

// dialogChoice shows every option at once, as a drop-down list could not leave so small a window.
func dialogChoice(choice *tray.Selection) fyne.CanvasObject {
	const mostHeight = 200
	if choice == nil {
		return &fyne.Container{Hidden: true}
	}
	group := newRadioGroup()
	group.show(choice.Options, choice.Picked)
	group.changed = func() { choice.Picked = group.picked }
	return scrolling(group.box, mostHeight)
}

// dialogDetails scrolls if it is long, and shows the start of a very long list.
func dialogDetails(details string) (fyne.CanvasObject, *container.Scroll) {
	const mostLines, mostHeight = 300, 200
	if lines := strings.Split(details, "\n"); len(lines) > mostLines {
		details = fmt.Sprintf("%s\nand %d more", strings.Join(lines[:mostLines], "\n"), len(lines)-mostLines)
	}
	label := paragraph(details)
	label.Resize(fyne.NewSize(dialogWidth-4*theme.Padding(), 0))
	scroll := container.NewVScroll(label)
	scroll.SetMinSize(fyne.NewSize(0, min(label.MinSize().Height, mostHeight)))
	box := container.NewPadded(tinted(greyTint, scroll))
	box.Hidden = details == ""
	return box, scroll
}

func dialogButtons(app fyne.App, window fyne.Window, dialog tray.Dialog, answer func(bool)) []*pushButton {
	switch {
	case dialog.Confirm != "":
		confirm := mainButton(dialog.Confirm, func() {
			answer(true)
			window.Close()
		})
		if !dialog.Harmless {
			confirm.Importance = widget.DangerImportance
		}
		return []*pushButton{newButton("Cancel", window.Close), confirm}
	case dialog.Link != "":
		return []*pushButton{newButton("Close", window.Close), mainButton("Copy link", func() {
			app.Clipboard().SetContent(dialog.Link)
			window.Close()
		})}
	}
	return []*pushButton{mainButton("Close", window.Close)}
}
