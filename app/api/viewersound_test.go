package api

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/guest/wire"
)

func TestAGuestCannotFloodAViewerWithSound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		second := bytes.Repeat([]byte("LLRR"), wire.SoundRate)
		var heard bytes.Buffer
		began := time.Now()
		relaySound(t.Context(), bytes.NewReader(append(second, "odd"...)), &heard)
		require.Equal(t, second, heard.Bytes())
		require.Equal(t, time.Second/4, time.Since(began))
	})
}
