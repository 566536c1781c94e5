package keys

import "strings"

// Join writes a list of keys as one chord.
func Join(names []string) string {
	chord := make([]string, len(names))
	for i, name := range names {
		switch chord[i] = name; name {
		case "+":
			chord[i] = "plus"
		case " ":
			chord[i] = "space"
		}
	}
	return strings.Join(chord, "+")
}
