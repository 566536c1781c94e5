package keys

import (
	"slices"
	"strings"
	"testing"

	"belljar/app/fault"
)

const (
	shift = 0xffe1
	ctrl  = 0xffe3
	alt   = 0xffe9
	super = 0xffeb
)

func TestChord(t *testing.T) {
	for _, c := range []struct {
		want      []Keysym
		spellings []string
	}{
		{[]Keysym{ctrl, 'a'}, []string{"ctrl+a", "CTRL+A", "Control_L+a", " Control + A ", "ControlLeft+KeyA", "ctrl+control+a"}},
		{[]Keysym{ctrl, '+'}, []string{"ctrl++", "ctrl+plus", "ctrl + +"}},
		{[]Keysym{ctrl, '-'}, []string{"ctrl+-", "ctrl+minus"}},
		{[]Keysym{ctrl, ' '}, []string{"ctrl+ ", "ctrl+SPACE"}},
		{[]Keysym{ctrl, shift, 't'}, []string{"ctrl+shift+t", "Ctrl+Shift+T"}},
		{[]Keysym{'+', 'a'}, []string{"++a"}},
		{[]Keysym{'+'}, []string{"+", "plus"}},
		{[]Keysym{'_'}, []string{"_", "underscore"}},
		{[]Keysym{'A'}, []string{"A", "U0041"}},
		{[]Keysym{'a'}, []string{"a", "KeyA"}},
		{[]Keysym{0xff0d}, []string{"Return", "enter", "ENTER", "\n", "\r\n", "Enter\r\n"}},
		{[]Keysym{0xff56}, []string{"pagedown", "Page_Down", "PageDown", "page down", "Next"}},
		{[]Keysym{0xff52}, []string{"Up", "ARROWUP", "ArrowUp"}},
		{[]Keysym{super}, []string{"cmd", "super", "META", "Command", "win", "Super_L"}},
		{[]Keysym{alt, 0xffc1}, []string{"alt+F4", "OPTION+f4"}},
		{[]Keysym{0xffb0}, []string{"KP_0", "Numpad0"}},
		{[]Keysym{0xffaa}, []string{"multiply", "KP_Multiply"}},
		{[]Keysym{'é'}, []string{"é", "eacute", "EACUTE"}},
		{[]Keysym{'É'}, []string{"É", "Eacute"}},
		{[]Keysym{'ÿ'}, []string{"ydiaeresis"}},
		{[]Keysym{ctrl, 0x1000436}, []string{"ctrl+Ж", "ctrl+ж"}},
		{[]Keysym{0x101f642}, []string{"🙂", "U1F642"}},
	} {
		for _, text := range c.spellings {
			if got, err := Chord(text); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("Chord(%q) = %x, %v; want %x", text, got, err, c.want)
			}
		}
	}
}

func TestUnknownNamesAreErrors(t *testing.T) {
	for _, text := range []string{"", "  ", "ctrl+", "ctrl+nope", "hello", "ctrl-c", "a b", "F36", "\x00", "\xff", "UD800", "U0007", "U110000", "ctrl+++", "__"} {
		if got, err := Chord(text); !fault.Is(err, fault.Invalid) {
			t.Errorf("Chord(%q) = %x, %v; want an error", text, got, err)
		}
	}
}

func TestHeld(t *testing.T) {
	got, err := Held([]string{"CTRL+shift", "A", "Shift"})
	if want := []Keysym{ctrl, shift, 'a'}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestEverySpellingNamesItsOwnKey(t *testing.T) {
	for want, names := range spellings {
		for name := range strings.FieldsSeq(names) {
			if got, err := lookup(strings.ToUpper(name)); err != nil || got != want {
				t.Errorf("%s is %x, %v; want %x", name, got, err, want)
			}
		}
	}
}

func FuzzChord(f *testing.F) {
	for _, seed := range []string{"ctrl++", "CTRL+A", "+", "Page_Down", "İ", "U20AC", " + +", "\xff+"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		chord, err := Chord(text)
		if err != nil {
			if !fault.Is(err, fault.Invalid) {
				t.Fatalf("unclear error: %v", err)
			}
			return
		}
		if len(chord) == 0 || slices.Min(chord) < ' ' {
			t.Fatalf("%q gave %x", text, chord)
		}
		longer, err := Chord("Hyper_R+" + text)
		if err != nil || slices.ContainsFunc(longer, Keysym.IsCapital) {
			t.Fatalf("with a modifier, %q gave %x, %v", text, longer, err)
		}
		for _, key := range chord {
			if !slices.Contains(longer, key.Lower()) {
				t.Fatalf("with a modifier, %q lost %x", text, key)
			}
		}
	})
}
