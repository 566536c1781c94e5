package fyneshell

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

var pageSize = fyne.NewSize(600, 340)

func (s *shell) PageWindow(title string, closed func()) tray.Window[tray.Page] {
	return &pane[tray.Page]{shell: s, title: title, size: pageSize, closed: closed, build: buildPage}
}

// buildPage makes the widgets anew for each page, and keeps them, and so the
// keyboard's focus, while only the progress changes.
func buildPage(window fyne.Window) (fyne.CanvasObject, func(tray.Page)) {
	const margin = 12
	content := container.New(layout.NewCustomPaddedLayout(margin, margin/2, margin, margin))
	work, drawWork := pageWork()
	var shown tray.Page
	return content, func(page tray.Page) {
		turned := page.Title != shown.Title || page.Text != shown.Text || page.Warning != shown.Warning || len(page.Buttons) != len(shown.Buttons)
		shown = page
		if drawWork(page); !turned {
			return
		}
		var main fyne.Focusable
		button := func(b tray.Button) *widget.Button {
			made := widget.NewButton(b.Label, b.Do)
			if b.Main {
				made.Importance, main = widget.HighImportance, made
			}
			return made
		}
		body := container.NewVBox(pageTitle(page.Title))
		for _, part := range pageParts(page, work, button) {
			body.Add(part)
		}
		content.Objects = []fyne.CanvasObject{body}
		// Wrapped text knows its height only once it has its width.
		width := max(pageSize.Width, window.Canvas().Size().Width)
		for range 2 {
			content.Resize(fyne.NewSize(width-4*theme.Padding(), 0))
			content.Refresh()
		}
		window.Resize(fyne.NewSize(width, max(pageSize.Height, content.MinSize().Height+4*theme.Padding())))
		window.Content().Refresh()
		window.Canvas().Unfocus()
		window.Canvas().SetOnTypedKey(pageKeys(window, main))
	}
}

// pageKeys lets Enter press the main button, while Tab has moved the focus to no other.
func pageKeys(window fyne.Window, main fyne.Focusable) func(*fyne.KeyEvent) {
	return func(key *fyne.KeyEvent) {
		switch {
		case key.Name == fyne.KeyEscape:
			window.Close()
		case main != nil && (key.Name == fyne.KeyReturn || key.Name == fyne.KeyEnter):
			main.TypedKey(&fyne.KeyEvent{Name: fyne.KeySpace})
		}
	}
}

func pageTitle(text string) fyne.CanvasObject {
	icon := canvas.NewImageFromResource(appIcon())
	icon.FillMode = canvas.ImageFillContain
	icon.SetMinSize(fyne.NewSquareSize(48))
	title := heading(text)
	title.SizeName = theme.SizeNameSubHeadingText
	return container.NewBorder(nil, nil, container.NewPadded(icon), nil, container.NewVBox(layout.NewSpacer(), title, layout.NewSpacer()))
}

func pageParts(page tray.Page, work fyne.CanvasObject, button func(tray.Button) *widget.Button) (parts []fyne.CanvasObject) {
	text := tight()
	if page.Text != "" {
		text.Add(paragraph(page.Text))
	}
	for _, point := range page.Points {
		text.Add(container.NewBorder(nil, nil, widget.NewLabel("•"), nil, paragraph(point)))
	}
	parts = append(parts, text, work)
	for _, choice := range page.Choices {
		press := container.NewCenter(container.NewGridWrap(fyne.NewSize(180, 44), button(choice)))
		meaning := container.NewVBox(layout.NewSpacer(), paragraph(choice.Meaning), layout.NewSpacer())
		parts = append(parts, card(container.NewBorder(nil, nil, container.NewPadded(press), nil, meaning)))
	}
	if page.Details != "" {
		details := paragraph(page.Details)
		details.Selectable = true
		parts = append(parts, container.NewPadded(tinted(greyTint, details)))
	}
	buttons := []fyne.CanvasObject{layout.NewSpacer()}
	for _, b := range page.Buttons {
		buttons = append(buttons, button(b))
	}
	return append(parts, newWarning(page.Warning).Container, layout.NewSpacer(), buttonRow(buttons...))
}

func pageWork() (fyne.CanvasObject, func(tray.Page)) {
	steps, bar, endless, left := tight(), widget.NewProgressBar(), widget.NewProgressBarInfinite(), paragraph("")
	work := container.NewVBox(steps, container.NewPadded(container.NewStack(bar, endless)), left)
	return work, func(page tray.Page) {
		work.Hidden = page.Left == "" && page.Percent == 0
		steps.RemoveAll()
		for _, step := range page.Steps {
			steps.Add(stepRow(step))
		}
		bar.Hidden = page.Percent < 0
		bar.SetValue(float64(max(0, page.Percent)) / 100)
		// Hiding it also stops its animation.
		if page.Percent < 0 {
			endless.Show()
		} else {
			endless.Hide()
		}
		left.SetText(page.Left)
	}
}

func stepRow(step tray.Step) fyne.CanvasObject {
	icon := theme.RadioButtonIcon()
	if step.Done {
		icon = theme.NewSuccessThemedResource(theme.ConfirmIcon())
	} else if step.Doing {
		icon = theme.NewPrimaryThemedResource(theme.NavigateNextIcon())
	}
	label := &widget.Label{Text: step.Name, TextStyle: fyne.TextStyle{Bold: step.Doing}}
	return container.NewHBox(container.NewPadded(widget.NewIcon(icon)), label)
}
