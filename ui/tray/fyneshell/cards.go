package fyneshell

import (
	"image/color"
	"reflect"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"belljar/ui/tray"
)

var (
	thumbnailSize = fyne.NewSize(208, 130)
	importances   = map[tray.Tone]widget.Importance{tray.ToneMain: widget.HighImportance, tray.ToneDanger: widget.DangerImportance}
)

// controls is a row of buttons. Each keeps its place, and so the keyboard's focus, while its label changes.
type controls struct {
	*fyne.Container
	press func(tray.Control)
}

func (c controls) show(list []tray.Control) {
	c.Objects, c.Hidden = c.Objects[:min(len(list), len(c.Objects))], len(list) == 0
	for i, control := range list {
		if i == len(c.Objects) {
			c.Objects = append(c.Objects, newButton("", nil))
		}
		button := c.Objects[i].(*pushButton)
		button.Text, button.Importance, button.OnTapped = control.Label, importances[control.Tone], func() { c.press(control) }
		enable(button, control.Enabled)
	}
	c.Refresh()
}

// cardList keeps the widgets of each card for as long as that is shown.
type cardList struct {
	*fyne.Container
	make  func() *cardView
	cards map[string]*cardView
}

// show reports whether anything may have moved.
func (l *cardList) show(cards []tray.Card) (moved bool) {
	kept, objects := map[string]*cardView{}, []fyne.CanvasObject{}
	for i, card := range cards {
		view := l.cards[card.Key]
		if view == nil {
			view = l.make()
		}
		moved = view.show(card) || moved || i >= len(l.Objects) || l.Objects[i] != view.box
		kept[card.Key], objects = view, append(objects, view.box)
	}
	moved = moved || len(objects) != len(l.Objects)
	l.cards, l.Objects, l.Hidden = kept, objects, len(objects) == 0
	return moved
}

type cardView struct {
	box                       *fyne.Container
	shown                     tray.Card
	title, status, text, step *widget.Label
	bar                       meter
	work                      *fyne.Container
	warning                   warning
	tick                      *tickBox
	buttons                   controls
	screen                    *thumbnail
}

func newCardParts(press func(tray.Control), row fyne.Layout) *cardView {
	c := &cardView{
		title: heading(""), status: paragraph(""), text: paragraph(""), step: smallPrint(""), bar: newMeter(),
		warning: newWarning(""), buttons: controls{container.New(row), press}, screen: newThumbnail(),
	}
	c.status.Importance = widget.HighImportance
	c.work = tight(c.step, container.NewPadded(container.NewPadded(c.bar.box)))
	c.tick = newTickBox("", func(bool) { press(c.shown.Switch) })
	return c
}

func newCardView(press func(tray.Control)) *cardView {
	c := newCardParts(press, &flow{})
	words := container.New(layout.NewCustomPaddedVBoxLayout(-1.5*theme.InnerPadding()), c.title, c.status, c.text)
	body := container.New(layout.NewCustomPaddedVBoxLayout(0), words, c.work, c.tick, c.warning.Container)
	c.box = card(container.New(layout.NewCustomPaddedVBoxLayout(0), container.NewBorder(nil, nil, c.screen.box, nil, body), inset(c.buttons.Container)))
	return c
}

func newBannerView(press func(tray.Control)) *cardView {
	c := newCardParts(press, layout.NewHBoxLayout())
	button := container.NewCenter(container.NewPadded(c.buttons.Container))
	c.box = container.NewPadded(tinted(amberTint, container.NewBorder(nil, nil, nil, button, container.NewPadded(c.text))))
	return c
}

// inset lines something up with the text of a label.
func inset(content *fyne.Container) *fyne.Container {
	pad := theme.InnerPadding()
	return container.New(layout.NewCustomPaddedLayout(pad/2, pad/2, pad, pad), content)
}

// show reports whether more has changed than the thumbnail.
func (c *cardView) show(card tray.Card) bool {
	c.screen.show(card.Screen)
	if card.Screen = nil; reflect.DeepEqual(card, c.shown) {
		return false
	}
	c.shown = card
	say(c.title, card.Title)
	say(c.status, card.Status)
	say(c.text, card.Text)
	c.warning.say(card.Warning)
	if c.work.Hidden = card.Progress == nil; !c.work.Hidden {
		c.step.SetText(card.Progress.Step)
		c.bar.show(card.Progress.Percent)
	}
	c.tick.Text, c.tick.Checked, c.tick.Hidden = card.Switch.Label, card.On, card.Switch.Key == ""
	enable(c.tick, card.Switch.Enabled)
	c.tick.Refresh()
	c.buttons.show(card.Buttons)
	return true
}

// thumbnail is dark in either theme, as a screen that is off would be.
type thumbnail struct {
	box     *fyne.Container
	shown   tray.Thumbnail
	picture *canvas.Image
	veil    *canvas.Rectangle
	word    *canvas.Text
}

func newThumbnail() *thumbnail {
	t := &thumbnail{
		picture: &canvas.Image{FillMode: canvas.ImageFillContain},
		veil:    &canvas.Rectangle{FillColor: color.NRGBA{0x10, 0x16, 0x1c, 0xb0}},
		word:    &canvas.Text{Color: color.White, TextSize: theme.TextSize(), Alignment: fyne.TextAlignCenter},
	}
	back := &canvas.Rectangle{FillColor: color.NRGBA{0x3a, 0x46, 0x52, 0xff}}
	t.picture.Hidden, t.veil.Hidden = true, true
	t.box = container.New(layout.NewCustomPaddedLayout(theme.InnerPadding(), theme.Padding(), theme.InnerPadding(), 0),
		container.NewGridWrap(thumbnailSize, container.NewStack(back, t.picture, t.veil, t.word)))
	return t
}

func (t *thumbnail) show(screen *tray.Thumbnail) {
	if t.box.Hidden = screen == nil; screen == nil || *screen == t.shown {
		return
	}
	t.shown = *screen
	t.picture.Image, t.picture.Hidden, t.word.Text, t.veil.Hidden = screen.Picture, screen.Picture == nil, screen.Word, screen.Word == "" || screen.Picture == nil
	t.box.Refresh()
}
