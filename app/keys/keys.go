// Package keys reads key names and chords as xdotool, browsers and the model
// vendors spell them, and gives X11 keysyms.
package keys

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"belljar/app/fault"
)

// Keysym is an X11 keysym.
type Keysym uint32

// unicodeBase plus a code point is the keysym of a character beyond Latin-1.
const unicodeBase = 0x01000000

// Chord reads keys joined by "+", in the order of pressing. A letter beside
// other keys names its key, so CTRL+A holds no Shift; alone, it keeps its case.
func Chord(text string) ([]Keysym, error) {
	names := split(text)
	if len(names) > 1 {
		return together(names)
	}
	key, err := lookup(names[0])
	if err != nil {
		return nil, err
	}
	return []Keysym{key}, nil
}

// Held reads a list of keys or chords that are all to be down together.
func Held(chords []string) ([]Keysym, error) {
	var names []string
	for _, chord := range chords {
		names = append(names, split(chord)...)
	}
	return together(names)
}

// IsCapital reports whether the key is an upper-case letter.
func (k Keysym) IsCapital() bool { return k.Lower() != k }

// Lower returns the small letter for a capital, and any other key as it is.
func (k Keysym) Lower() Keysym {
	switch {
	case k <= unicode.MaxLatin1:
		return ofRune(unicode.ToLower(rune(k)))
	case k > unicodeBase && k <= unicodeBase+unicode.MaxRune:
		return ofRune(unicode.ToLower(rune(k - unicodeBase)))
	}
	return k
}

func together(names []string) ([]Keysym, error) {
	var chord []Keysym
	for _, name := range names {
		key, err := lookup(name)
		if err != nil {
			return nil, err
		}
		if key = key.Lower(); !slices.Contains(chord, key) {
			chord = append(chord, key)
		}
	}
	return chord, nil
}

// split cuts at each "+" that follows a name. Any other "+" is itself a name.
func split(text string) []string {
	var names []string
	start := 0
	for i, r := range text {
		if r == '+' && strings.TrimSpace(text[start:i]) != "" {
			names = append(names, text[start:i])
			start = i + 1
		}
	}
	return append(names, text[start:])
}

func lookup(name string) (Keysym, error) {
	if key, ok := whitespace[name]; ok {
		return key, nil
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return 0, fault.New(fault.Invalid, "A key's name is missing.").
			WithHint(`Join names with "+", as in ctrl+shift+t. The plus key is "plus", or "+" as in ctrl++.`)
	}
	if key, ok := character(name); ok {
		return key, nil
	}
	if key, ok := named(name); ok {
		return key, nil
	}
	if key, ok := codePoint(name); ok {
		return key, nil
	}
	return 0, fault.New(fault.Invalid, "There is no key called %.40q.", name).
		WithHint(`Use one character, or a name such as Enter, PageDown or F5, and join a chord with "+". Text goes in a type action.`)
}

func character(name string) (Keysym, bool) {
	r, size := utf8.DecodeRuneInString(name)
	return ofRune(r), size == len(name) && utf8.ValidString(name) && !unicode.IsControl(r)
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func named(name string) (Keysym, bool) {
	if key, ok := capitals[name]; ok {
		return key, true
	}
	key, ok := table[separators.Replace(strings.ToLower(name))]
	return key, ok
}

// codePoint reads X11's name for any character, such as U20AC.
func codePoint(name string) (Keysym, bool) {
	digits, ok := strings.CutPrefix(strings.ToLower(name), "u")
	n, err := strconv.ParseUint(digits, 16, 21)
	if !ok || len(digits) < 4 || err != nil {
		return 0, false
	}
	r := rune(n)
	return ofRune(r), utf8.ValidRune(r) && !unicode.IsControl(r)
}

func ofRune(r rune) Keysym {
	if r <= unicode.MaxLatin1 {
		return Keysym(r)
	}
	return unicodeBase + Keysym(r)
}
