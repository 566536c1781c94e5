package timeline

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"belljar/app/client"
)

// Verify checks what is on disk now against the head.
func (t *Timeline) Verify() (client.TimelineVerdict, error) {
	t.disk.Lock()
	defer t.disk.Unlock()
	if t.flush(); t.unusable != nil {
		return client.TimelineVerdict{}, t.unusable
	}
	v := client.TimelineVerdict{Head: t.head.digest(), Problems: append([]string{}, t.head.Damage...), Notes: append(t.warnings(), t.head.Notes...)}
	if stored, _ := readHead(t.headPath); !t.unsaved && stored.digest() != v.Head {
		v.Problems = append(v.Problems, "The stored head was changed or removed.")
	}
	thumbnails := map[string]int64{}
	for _, name := range t.chainNames() {
		data, err := t.readChain(name)
		if err != nil {
			return v, err
		}
		found := checkChain(name, data, cmp.Or(t.head.Chains[name], &chain{}))
		v.Entries, v.Trimmed, v.Problems = v.Entries+found.entries, v.Trimmed+found.trimmed, remark(v.Problems, found.problems...)
		for name, seq := range found.thumbnails {
			thumbnails[name] = max(thumbnails[name], seq)
		}
	}
	var wrong []int64
	for name, seq := range thumbnails {
		if data, err := t.Thumbnail(name); err == nil && digest(data) == name {
			v.Thumbnails++
		} else if err == nil || seq >= t.head.ThumbnailsFrom {
			wrong = append(wrong, seq)
		}
	}
	slices.Sort(wrong)
	for _, seq := range wrong {
		v.Problems = remark(v.Problems, fmt.Sprintf("The thumbnail of entry %d was changed or removed.", seq))
	}
	v.Intact = len(v.Problems) == 0
	return v, nil
}

// findings are what one chain holds, and what is wrong with it.
type findings struct {
	entries, trimmed int64
	// thumbnails has the last entry that names each.
	thumbnails map[string]int64
	problems   []string
}

func checkChain(name string, data []byte, c *chain) findings {
	f := findings{thumbnails: map[string]int64{}}
	problem := func(format string, args ...any) {
		f.problems = remark(f.problems, name+chainSuffix+": "+fmt.Sprintf(format, args...))
	}
	var last line
	number, reached, lost := 0, c.Hash == "", false
	for raw := range bytes.Lines(data) {
		number++
		l, ok := parse(raw)
		switch {
		case !ok:
			problem("line %d is damaged or cut off.", number)
			lost = true
			continue
		case isMarker(raw) && !slices.Contains(c.Markers, digest(raw)):
			problem("the marker at entry %d is not one that trimming left.", l.Seq)
		case !isMarker(raw) && !sealed(raw, l.Hash):
			problem("entry %d was edited.", l.Seq)
		case reached:
			problem("entry %d was added.", l.Seq)
		case l.Prev != last.Hash && !lost:
			problem("what came before entry %d was dropped, moved or rewritten.", l.Seq)
		}
		if isMarker(raw) {
			f.trimmed += l.Count
		} else {
			f.entries++
		}
		if l.Thumbnail != "" {
			f.thumbnails[l.Thumbnail] = l.Seq
		}
		last, reached, lost = l, reached || l.Hash == c.Hash, false
	}
	switch {
	case reached:
	case last.Seq < c.LastSeq:
		problem("it was cut off: it should end with entry %d.", c.LastSeq)
	default:
		problem("it was rewritten: entry %d is not the one that the head has.", c.LastSeq)
	}
	return f
}
