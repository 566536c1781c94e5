package settings

import (
	"slices"
	"strings"
)

// item is one string of a list in the file.
type item struct {
	word       string
	start, end int
}

// withItems makes a list hold the words, item by item, so that the comments
// between its lines stay. New words go last.
func (d *document) withItems(list entry, words []string) string {
	had := map[string]bool{}
	for _, it := range list.items {
		had[it.word] = true
	}
	var added []string
	wanted := map[string]bool{}
	for _, word := range words {
		if !had[word] && !wanted[word] {
			added = append(added, literal(word))
		}
		wanted[word] = true
	}
	text := d.withAdded(list, added)
	for _, it := range slices.Backward(list.items) {
		if !wanted[it.word] {
			text = withoutItem(text, it)
		}
	}
	return text
}

// withAdded changes nothing before the end of the list's last item.
func (d *document) withAdded(list entry, literals []string) string {
	closing := list.end - 1
	if len(literals) == 0 {
		return d.text
	}
	if len(list.items) == 0 {
		return d.text[:closing] + strings.Join(literals, ", ") + d.text[closing:]
	}
	last := list.items[len(list.items)-1]
	if d.lineEnd(last.end) > closing {
		return d.text[:last.end] + ", " + strings.Join(literals, ", ") + d.text[last.end:]
	}
	line := d.text[strings.LastIndexByte(d.text[:last.start], '\n')+1:]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	var lines []string
	for _, l := range literals {
		lines = append(lines, indent+l+",")
	}
	text := d.insert(d.lineEnd(last.end), lines...)
	if !strings.HasPrefix(strings.TrimLeft(text[last.end:], " \t"), ",") {
		text = text[:last.end] + "," + text[last.end:]
	}
	return text
}

// withoutItem takes the item's comma along, and its line if nothing else is on it.
func withoutItem(text string, it item) string {
	before := text[:it.start]
	after := strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(text[it.end:], " \t"), ","), " \t")
	trimmed := strings.TrimRight(before, " \t")
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(after, "\r"), "\n"); ok && strings.HasSuffix(trimmed, "\n") {
		return trimmed + rest
	}
	if strings.HasPrefix(after, "]") {
		before = strings.TrimSuffix(trimmed, ",")
	}
	return before + after
}
