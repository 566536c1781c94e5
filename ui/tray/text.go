package tray

import (
	"fmt"
	"slices"
	"strings"
	"time"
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

// visible spells out what could hide or reorder a part of the text. It is for
// names and file contents, where it matters that such a character is there.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "<%U>", r)
		}
	}
	return shown.String()
}

// plainName keeps only what a sandbox's name may hold. It is for notifications,
// which some desktops read as markup and others pass through a script.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) || r == '-' || r == '_' || r == ':' {
			return r
		}
		return -1
	}, name)
}

// clip keeps a paragraph from filling a window.
func clip(text string) string {
	const most = 1200
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

func quote(text string) string { return "“" + clip(oneLine(text)) + "”" }

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func size(bytes int64) string {
	if bytes < 1000 {
		return count(int(bytes), "byte", "bytes")
	}
	n, units := float64(bytes)/1000, []string{"kB", "MB", "GB"}
	for ; n >= 1000 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}

// clock gives the date only if it is not today's.
func clock(t, now time.Time) string {
	if t = t.In(now.Location()); t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format("15:04")
	}
	return t.Format("15:04 on 2 January 2006")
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
