package history

import (
	"cmp"
	"fmt"
	"image"
	"strings"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/keys"
)

// Describe puts a checked action into words. pointer is where it left the
// pointer. What it types is in Text alone, which most timelines drop.
func Describe(a client.Action, pointer image.Point) client.TimelineEvent {
	e := client.TimelineEvent{Action: fold(a.Type)}
	button := cmp.Or(fold(a.Button), "left")
	at := func(format string, args ...any) {
		e.At = &client.Point{X: pointer.X, Y: pointer.Y}
		e.Summary = fmt.Sprintf(format, args...) + fmt.Sprintf(" %d, %d", pointer.X, pointer.Y)
	}
	switch e.Action {
	case client.ActionMove:
		at("Moved the pointer to")
	case client.ActionClick:
		at("%s%s at", cmp.Or(clicks[button], "Clicked the "+button+" button"), times(a.Count))
	case client.ActionMouseDown:
		at("Pressed the %s button at", button)
	case client.ActionMouseUp:
		at("Released the %s button at", button)
	case client.ActionDrag:
		at("Dragged from %d, %d to", a.Path[0].X, a.Path[0].Y)
	case client.ActionScroll:
		at("Scrolled %s at", strings.TrimSuffix(strings.TrimPrefix(notches(a.DY, "down", "up")+", "+notches(a.DX, "right", "left"), ", "), ", "))
	case client.ActionType:
		e = Text(e.Action, "Typed", a.Text)
	case client.ActionKey:
		describeKey(&e, "Pressed", a.Keys, max(a.Repeat, 1))
	case client.ActionKeyDown:
		describeKey(&e, "Held down", a.Key, 1)
	case client.ActionKeyUp:
		describeKey(&e, "Let go of", a.Key, 1)
	case client.ActionWait:
		e.Summary = fmt.Sprintf("Waited %d ms", a.MS)
	case client.ActionOpen:
		e.Command = strings.TrimSpace(a.Target)
		e.Summary = "Opened " + e.Command
	default:
		e.Summary = "Did " + e.Action
	}
	if len(a.Hold) > 0 {
		e.Summary += " holding " + strings.Join(a.Hold, "+")
	}
	return e
}

// Text describes an action that carries text, by the text's length.
func Text(action, verb, text string) client.TimelineEvent {
	length := utf8.RuneCountInString(text)
	return client.TimelineEvent{Action: action, Text: text, Length: length, Summary: verb + " " + count(length, "character")}
}

// describeKey names a shortcut, but not a key that only types: those can spell a password.
func describeKey(e *client.TimelineEvent, verb, chord string, repeat int) {
	pressed, _ := keys.Chord(chord) // The action was checked.
	if keys.Spells(pressed) {
		e.Text, e.Length, chord = chord, repeat, "a character key"
	}
	e.Summary = verb + " " + strings.TrimSpace(chord) + times(repeat)
}

var clicks = map[string]string{"left": "Clicked", "right": "Right-clicked", "middle": "Middle-clicked"}

func times(n int) string {
	if n < 2 {
		return ""
	}
	return fmt.Sprintf(" %d times", n)
}

func notches(n int, positive, negative string) string {
	switch {
	case n > 0:
		return fmt.Sprintf("%d %s", n, positive)
	case n < 0:
		return fmt.Sprintf("%d %s", -n, negative)
	}
	return ""
}

func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
