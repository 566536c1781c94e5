package actions

import "belljar/app/fault"

// Limits are the caps on a batch.
type Limits struct{ Actions, TextChars, DragPoints, Repeat, ChordKeys, WaitMS int }

func within(n, limit int, name, what string) error {
	if n <= limit {
		return nil
	}
	return fault.New(fault.TooLarge, "%s is %d, and the limit %s is %d.", what, n, name, limit)
}
