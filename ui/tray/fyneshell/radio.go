package fyneshell

import (
	"image/color"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// radioGroup stands in for Fyne's, whose buttons swallow every key but Space and cannot be extended.
type radioGroup struct {
	box    *fyne.Container
	picked int
	// changed, if set, is called when the person picks another.
	changed func()
}

func newRadioGroup() *radioGroup {
	return &radioGroup{box: container.New(layout.NewCustomPaddedVBoxLayout(0))}
}

// show keeps each button, and so the keyboard's focus, in its place.
func (g *radioGroup) show(options []string, picked int) {
	g.box.Objects = g.box.Objects[:min(len(options), len(g.box.Objects))]
	for i, option := range options {
		if i == len(g.box.Objects) {
			g.box.Objects = append(g.box.Objects, newRadioButton(g, i))
		}
		g.box.Objects[i].(*radioButton).label.Text = option
	}
	g.mark(picked)
}

func (g *radioGroup) mark(picked int) {
	g.picked = picked
	for i, object := range g.box.Objects {
		icon := object.(*radioButton).icon
		if icon.Resource = theme.RadioButtonIcon(); i == picked {
			icon.Resource = theme.NewPrimaryThemedResource(theme.RadioButtonCheckedIcon())
		}
	}
	g.box.Refresh()
}

// pick also moves the focus there.
func (g *radioGroup) pick(i int) {
	if i < 0 || i >= len(g.box.Objects) {
		return
	}
	button := g.box.Objects[i].(*radioButton)
	if c := fyne.CurrentApp().Driver().CanvasForObject(button); c != nil {
		c.Focus(button)
	}
	if i != g.picked {
		if g.mark(i); g.changed != nil {
			g.changed()
		}
	}
}

type radioButton struct {
	widget.BaseWidget
	group *radioGroup
	place int
	halo  *canvas.Circle
	icon  *widget.Icon
	label *widget.Label
}

func newRadioButton(group *radioGroup, place int) *radioButton {
	b := &radioButton{group: group, place: place, halo: &canvas.Circle{}, icon: &widget.Icon{}, label: &widget.Label{}}
	b.ExtendBaseWidget(b)
	return b
}

func (b *radioButton) CreateRenderer() fyne.WidgetRenderer {
	mark := container.NewCenter(container.NewStack(b.halo, container.NewPadded(b.icon)))
	return widget.NewSimpleRenderer(container.New(layout.NewCustomPaddedHBoxLayout(-theme.Padding()), mark, b.label))
}

func (b *radioButton) Tapped(*fyne.PointEvent) { b.group.pick(b.place) }

func (b *radioButton) TypedRune(r rune) {
	if r == ' ' {
		b.Tapped(nil)
	}
}

func (b *radioButton) TypedKey(key *fyne.KeyEvent) {
	switch key.Name {
	case fyne.KeyUp:
		b.group.pick(b.place - 1)
	case fyne.KeyDown:
		b.group.pick(b.place + 1)
	default:
		passEscape(b, key)
	}
}

func (b *radioButton) FocusGained() {
	b.halo.FillColor = theme.Color(theme.ColorNameFocus)
	b.halo.Refresh()
	reveal(b)
}

func (b *radioButton) FocusLost() {
	b.halo.FillColor = color.Transparent
	b.halo.Refresh()
}
