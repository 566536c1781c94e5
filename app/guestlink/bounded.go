package guestlink

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// bounded decodes a JSON array of at most max items. A cap on bytes is not
// enough: "{}," is three bytes on the wire and dozens in memory.
type bounded[T any] struct {
	max   int
	items []T
}

func (b *bounded[T]) UnmarshalJSON(data []byte) error {
	in := json.NewDecoder(bytes.NewReader(data))
	if open, err := in.Token(); err != nil || open == nil {
		return err
	} else if open != json.Delim('[') {
		return fmt.Errorf("%T where a list was due", open)
	}
	for in.More() {
		if len(b.items) >= b.max {
			return fmt.Errorf("a list of more than %d items", b.max)
		}
		var item T
		if err := in.Decode(&item); err != nil {
			return err
		}
		b.items = append(b.items, item)
	}
	return nil
}
