package palette

import (
	"image/color"
	"math"
	"testing"
)

// The ratios are those of WCAG 2, level AA.
func TestContrast(t *testing.T) {
	check := func(name string, front, back Colour, least float64) {
		if light, dark := contrast(front.Light, back.Light), contrast(front.Dark, back.Dark); min(light, dark) < least {
			t.Errorf("%s: %.1f in light and %.1f in dark, want %.1f", name, light, dark, least)
		}
	}
	for where, back := range map[string]Colour{"Back": Back, "Surface": Surface, "Hover": Hover} {
		for name, front := range map[string]Colour{"Text": Text, "Soft": Soft, "Accent": Accent, "Good": Good, "Bad": Bad, "Warn": Warn} {
			check(name+" on "+where, front, back, 4.5)
		}
		check("Edge on "+where, Edge, back, 3)
	}
	check("Warn on WarnBack", Warn, WarnBack, 4.5)
}

func contrast(a, b color.NRGBA) float64 {
	x, y := luminance(a)+0.05, luminance(b)+0.05
	return max(x, y) / min(x, y)
}

func luminance(c color.NRGBA) float64 {
	linear := func(v uint8) float64 { return math.Pow((float64(v)/255+0.055)/1.055, 2.4) }
	return 0.2126*linear(c.R) + 0.7152*linear(c.G) + 0.0722*linear(c.B)
}
