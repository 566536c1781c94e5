package sound

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAListenerHearsWholeFramesFromWhenItJoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all listeners
		source, speaker := io.Pipe()
		go func() { _ = all.pump(source) }()
		defer speaker.Close()
		play := func(pieces ...string) {
			for _, piece := range pieces {
				_, _ = io.WriteString(speaker, piece)
				synctest.Wait()
			}
		}
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		join := func(out io.Writer) {
			go func() { _ = all.serve(ctx, out, func() error { return nil }) }()
			synctest.Wait()
		}

		play("private.")
		var heard bytes.Buffer
		unread, stuck := io.Pipe()
		defer unread.Close()
		join(&heard)
		join(stuck)
		if play("LLRRLL"); heard.Len() > 0 {
			t.Errorf("heard %q before its last frame was whole", &heard)
		}
		play("RR")
		for range 2 * backlog {
			play("llrr")
		}
		if want := "LLRRLLRR" + strings.Repeat("llrr", 2*backlog); heard.String() != want {
			t.Errorf("beside a listener that is stuck, heard %q", &heard)
		}
	})
}
