package fyneshell

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

func (s *shell) MainWindow(model *tray.Main) tray.Window[tray.MainView] {
	return &pane[tray.MainView]{
		shell: s, title: "Belljar", size: fyne.NewSize(960, 620), closed: model.Closed,
		build: func(window fyne.Window) (fyne.CanvasObject, func(tray.MainView)) { return buildMain(window, model) },
	}
}

func buildMain(window fyne.Window, model *tray.Main) (fyne.CanvasObject, func(tray.MainView)) {
	var shown tray.MainView
	side, drawSide := buildSidebar(model)
	banners := &cardList{Container: container.New(layout.NewCustomPaddedVBoxLayout(-theme.Padding())), make: func() *cardView { return newBannerView(model.Press) }}
	cards := &cardList{Container: container.NewVBox(), make: func() *cardView { return newCardView(model.Press) }}
	title := &widget.Label{TextStyle: fyne.TextStyle{Bold: true}, SizeName: theme.SizeNameSubHeadingText, Truncation: fyne.TextTruncateEllipsis}
	intro, outcome := paragraph(""), paragraph("")
	buttons := controls{container.NewHBox(), model.Press}
	head := container.New(layout.NewCustomPaddedVBoxLayout(0), banners.Container,
		tight(container.NewBorder(nil, nil, nil, container.NewCenter(container.NewPadded(buttons.Container)), title), intro))
	foot, scroll := container.NewVBox(widget.NewSeparator(), outcome), container.NewVScroll(cards.Container)
	// The containers are in the order that Tab goes through them.
	page := container.New(layout.NewBorderLayout(head, foot, nil, nil), head, scroll, foot)
	content := container.New(layout.NewBorderLayout(nil, nil, side, nil), side, page)

	addShortcuts(window, model, func() tray.Control { return shown.Stop })
	return content, func(view tray.MainView) {
		moved := cards.show(view.Cards)
		if moved = banners.show(view.Banners) || moved; view.Title != shown.Title {
			scroll.ScrollToTop()
		}
		same := view.Title == shown.Title && view.Intro == shown.Intro && view.Outcome == shown.Outcome && view.Stop == shown.Stop
		if same && !moved && slices.Equal(view.Buttons, shown.Buttons) {
			return // Only a thumbnail has changed.
		}
		shown = view
		drawSide(view)
		title.SetText(view.Title)
		say(intro, view.Intro)
		sayNotice(outcome, view.Outcome)
		foot.Hidden = view.Outcome.Text == ""
		buttons.show(view.Buttons)
		for range 3 { // Each pass tells wrapped text one level further in its width.
			page.Refresh()
		}
		dropLostFocus(window)
	}
}

// dropLostFocus keeps a key from pressing a button that is no longer shown.
func dropLostFocus(window fyne.Window) {
	if focused, ok := window.Canvas().Focused().(fyne.CanvasObject); ok {
		if _, _, found := locate(window.Content(), focused); !found {
			window.Canvas().Unfocus()
		}
	}
}

func addShortcuts(window fyne.Window, model *tray.Main, stop func() tray.Control) {
	add := func(key fyne.KeyName, do func()) {
		window.Canvas().AddShortcut(&desktop.CustomShortcut{KeyName: key, Modifier: fyne.KeyModifierShortcutDefault}, func(fyne.Shortcut) { do() })
	}
	for i, topic := range tray.Topics {
		add(fyne.KeyName(rune('1'+i)), func() { model.Show(topic) })
	}
	add(fyne.KeyPeriod, func() { model.Press(stop()) })
	mayClose := func() {
		if model.MayClose() {
			window.Close()
		}
	}
	window.SetCloseIntercept(mayClose)
	onEscape(window, mayClose)
}

var topicIcons = map[tray.Topic]fyne.ThemeIconName{
	tray.SandboxesTopic: theme.IconNameComputer, tray.HistoryTopic: theme.IconNameHistory, tray.ProfilesTopic: theme.IconNameList,
	tray.SecretsTopic: theme.IconNameVisibilityOff, tray.AppsTopic: theme.IconNameGrid, tray.KeysTopic: theme.IconNameLogin,
	tray.SignInsTopic: theme.IconNameAccount, tray.StorageTopic: theme.IconNameStorage, tray.GeneralTopic: theme.IconNameSettings,
}

func buildSidebar(model *tray.Main) (fyne.CanvasObject, func(tray.MainView)) {
	list, marks := container.New(layout.NewCustomPaddedVBoxLayout(2)), map[tray.Topic]fyne.CanvasObject{}
	for _, topic := range tray.Topics {
		if topic == tray.ProfilesTopic {
			list.Add(container.New(layout.NewCustomPaddedLayout(12, -4, 0, 0), &widget.Label{Text: "Settings", SizeName: theme.SizeNameCaptionText}))
		}
		button := iconButton(string(topic), theme.Icon(topicIcons[topic]), func() { model.Show(topic) })
		button.Importance, button.Alignment = widget.LowImportance, widget.ButtonAlignLeading
		row := tinted(markTint, button)
		marks[topic] = row.Objects[0]
		list.Add(row)
	}
	stop := controls{container.NewVBox(), model.Press}
	side := container.NewPadded(tinted(greyTint, container.NewPadded(container.NewPadded(container.NewVBox(list, layout.NewSpacer(), stop.Container)))))
	return side, func(view tray.MainView) {
		for topic, mark := range marks {
			if topic == view.Topic {
				mark.Show()
			} else {
				mark.Hide()
			}
		}
		stop.show([]tray.Control{view.Stop})
		side.Refresh()
	}
}
