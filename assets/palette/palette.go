// Package palette holds the colours that the tray's windows and the viewer share.
package palette

import (
	_ "embed" // for the file
	"encoding/hex"
	"image/color"
	"regexp"
)

//go:embed palette.css
var sheet string

// Colour is one colour as it is in a light and in a dark look.
type Colour struct{ Light, Dark color.NRGBA }

// The colours. Text, Soft, Accent, Good, Bad and Warn can be read on Back, Surface
// and Hover, and Surface can be read on each of them.
var (
	Back     = named("back")    // behind cards
	Surface  = named("surface") // cards, bars and windows
	Hover    = named("hover")   // a little off Surface
	Line     = named("line")    // between parts
	Edge     = named("edge")    // around a field or a tick box
	Text     = named("text")
	Soft     = named("soft") // text that matters less
	Accent   = named("accent")
	Good     = named("good")
	Bad      = named("bad")
	Warn     = named("warn")
	WarnBack = named("warn-back") // behind Warn
)

// Faded returns the colour with an opacity.
func (c Colour) Faded(alpha uint8) Colour {
	c.Light.A, c.Dark.A = alpha, alpha
	return c
}

func named(name string) Colour {
	found := regexp.MustCompile(`--` + name + `: light-dark\(#([0-9a-f]{6}), #([0-9a-f]{6})\)`).FindStringSubmatch(sheet)
	rgb, _ := hex.DecodeString(found[1] + found[2]) // The pattern takes only hex digits.
	return Colour{color.NRGBA{rgb[0], rgb[1], rgb[2], 0xff}, color.NRGBA{rgb[3], rgb[4], rgb[5], 0xff}}
}
