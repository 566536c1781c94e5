package gate

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"slices"
	"strings"
)

// minEncoded keeps a short value's base64 from matching by chance.
const minEncoded = 8

// scrubber turns values back into placeholders, in the forms in which servers echo them.
type scrubber struct{ forms []form }

type form struct{ value, placeholder []byte }

// newScrubber returns nil for no secrets.
func newScrubber(secrets []Secret) *scrubber {
	if len(secrets) == 0 {
		return nil
	}
	s := new(scrubber)
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret.Value) // A string cannot fail.
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, value := range []string{
			secret.Value, url.QueryEscape(secret.Value), url.PathEscape(secret.Value), html.EscapeString(secret.Value),
			inJSON, strings.ReplaceAll(inJSON, "/", `\/`), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret.Value),
		} {
			s.add(value, secret.Placeholder)
		}
		s.addBase64(secret)
	}
	return s
}

func (s *scrubber) add(value, placeholder string) {
	if !slices.ContainsFunc(s.forms, func(f form) bool { return string(f.value) == value }) {
		s.forms = append(s.forms, form{[]byte(value), []byte(placeholder)})
	}
}

// addLogin makes a Basic credential go back just as the guest sent it. A request
// has few, and the rest are still caught by addBase64.
func (s *scrubber) addLogin(swapped, original string) {
	const maxForms = 256
	if len(s.forms) < maxForms {
		s.add(swapped, original)
	}
}

// addBase64 covers a value inside any base64 text, such as the Basic credential
// of an earlier request. It reads differently at each of three offsets.
func (s *scrubber) addBase64(secret Secret) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			inside := func(text string) string {
				encoded := encoding.EncodeToString(append(make([]byte, offset), text...))
				end := (offset + len(text)) * 8 / 6
				return encoded[min((offset*8+5)/6, end):end]
			}
			if value := inside(secret.Value); len(value) >= minEncoded {
				s.add(value, inside(secret.Placeholder))
			}
		}
	}
}

func (s *scrubber) text(text string) string {
	out, _ := s.scrub(nil, []byte(text), true)
	return string(out)
}

// scrub appends data to out with each value replaced. Unless data is the last, it
// holds back an end that could be the start of a value, and nothing else.
func (s *scrubber) scrub(out, data []byte, last bool) (scrubbed, held []byte) {
	// Each form is searched for again only once its match has been passed.
	next := slices.Repeat([]int{-1}, len(s.forms))
	for from, hold := 0, -1; ; {
		if hold < from {
			if hold = len(data); !last {
				hold -= s.openEnd(data[from:])
			}
		}
		at, found := s.firstMatch(data, from, next)
		if at >= hold {
			return append(out, data[from:hold]...), data[hold:]
		}
		out = append(append(out, data[from:at]...), found.placeholder...)
		from = at + len(found.value)
	}
}

// firstMatch prefers the longest of those that start at one place.
func (s *scrubber) firstMatch(data []byte, from int, next []int) (at int, found form) {
	at = len(data)
	for i, f := range s.forms {
		if next[i] < from {
			if next[i] = from + bytes.Index(data[from:], f.value); next[i] < from {
				next[i] = len(data)
			}
		}
		if next[i] < at || next[i] == at && len(f.value) > len(found.value) {
			at, found = next[i], f
		}
	}
	return at, found
}

// openEnd is the length of the longest end of data that more bytes could make a value.
func (s *scrubber) openEnd(data []byte) (longest int) {
	for _, f := range s.forms {
		for n := min(len(data), len(f.value)-1); n > longest; n-- {
			if bytes.HasSuffix(data, f.value[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// scrubbing scrubs a stream piece by piece.
type scrubbing struct {
	*scrubber
	held, out []byte
}

// next returns what can go on now, which is good until the next call.
func (s *scrubbing) next(piece []byte, last bool) []byte {
	if len(s.held) > 0 {
		piece = append(s.held, piece...)
	}
	var held []byte
	s.out, held = s.scrub(s.out[:0], piece, last)
	s.held = bytes.Clone(held)
	return s.out
}

// scrubbedBody drops what it holds back if the body is cut off.
type scrubbedBody struct {
	from io.Reader
	scrubbing
	ready []byte
	err   error
}

func (b *scrubbedBody) Read(p []byte) (int, error) {
	for len(b.ready) == 0 && b.err == nil && len(p) > 0 {
		var n int
		n, b.err = b.from.Read(p)
		b.ready = b.next(p[:n], errors.Is(b.err, io.EOF))
	}
	n := copy(p, b.ready)
	if b.ready = b.ready[n:]; len(b.ready) > 0 {
		return n, nil
	}
	return n, b.err
}
