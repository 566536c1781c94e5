package tray

import (
	"slices"
	"strings"
	"unicode"
)

// A menu neither wraps nor scrolls its labels.
const (
	noteWidth = 56
	noteLines = 6
)

// oneLine makes text from a user or a guest safe to show: it cannot break a
// line, reorder what follows it, or be refused by the desktop as invalid UTF-8.
func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)), " ")
}

// wrap breaks text into a few short lines, at spaces where it can.
func wrap(text string) (lines []string) {
	rest := []rune(text)
	for len(rest) > noteWidth {
		if len(lines) == noteLines-1 {
			return append(lines, string(rest[:noteWidth-1])+"…")
		}
		end := noteWidth
		for i, r := range slices.Backward(rest[:noteWidth+1]) {
			if r == ' ' {
				end = i
				break
			}
		}
		lines = append(lines, string(rest[:end]))
		if rest = rest[end:]; rest[0] == ' ' {
			rest = rest[1:]
		}
	}
	if len(rest) > 0 {
		lines = append(lines, string(rest))
	}
	return lines
}
