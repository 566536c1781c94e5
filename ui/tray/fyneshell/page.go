package fyneshell

import (
	"fmt"
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

var pageSize = fyne.NewSize(600, 300)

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
		turned := wordsOf(page) != wordsOf(shown)
		shown = page
		if drawWork(page); !turned {
			return
		}
		var main *pushButton
		button := func(b tray.Button) *pushButton {
			made := newButton(b.Label, func() {
				// A later page with the same words may mean another sandbox.
				for _, now := range slices.Concat(shown.Choices, shown.Buttons) {
					if now.Label == b.Label {
						now.Do()
					}
				}
			})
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

// wordsOf leaves out the progress.
func wordsOf(page tray.Page) string {
	words := fmt.Sprint(page.Title, page.Text, page.Points, page.Warning, page.Details)
	for _, b := range slices.Concat(page.Choices, page.Buttons) {
		words += b.Label
	}
	return words
}

// pageKeys lets Enter press the main button, while Tab has moved the focus to no other.
func pageKeys(window fyne.Window, main *pushButton) func(*fyne.KeyEvent) {
	return func(key *fyne.KeyEvent) {
		switch {
		case key.Name == fyne.KeyEscape:
			window.Close()
		case main != nil && isEnter(key):
			main.Tapped(nil)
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

func pageParts(page tray.Page, work fyne.CanvasObject, button func(tray.Button) *pushButton) (parts []fyne.CanvasObject) {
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
		parts = append(parts, container.NewPadded(tinted(greyTint, paragraph(page.Details))))
	}
	buttons := []fyne.CanvasObject{layout.NewSpacer()}
	for _, b := range page.Buttons {
		buttons = append(buttons, button(b))
	}
	return append(parts, newWarning(page.Warning).Container, layout.NewSpacer(), buttonRow(buttons...))
}

// pageWork has no animation, which would take a core from the work where OpenGL is done in software.
func pageWork() (fyne.CanvasObject, func(tray.Page)) {
	steps, bar, left := tight(), newGauge(), paragraph("")
	inset := theme.InnerPadding()
	work := container.NewVBox(steps, container.New(layout.NewCustomPaddedLayout(inset, 0, inset, inset), bar.box), left)
	return work, func(page tray.Page) {
		work.Hidden = page.Left == ""
		steps.RemoveAll()
		for _, step := range page.Steps {
			steps.Add(stepRow(step))
		}
		bar.show(page.Percent)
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
