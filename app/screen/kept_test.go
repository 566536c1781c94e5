package screen

import (
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

func TestACopyGoesOnFromThePictureThatWasKept(t *testing.T) {
	whole, corner := image.Rect(0, 0, 100, 100), image.Rect(0, 0, 10, 10)
	red, green, blue := color.RGBA{R: 255, A: 255}, color.RGBA{G: 255, A: 255}, color.RGBA{B: 255, A: 255}
	size := frame(wire.FrameScreenSize, whole, nil)
	link := guesttest.Connect(t, func(c guesttest.Call) {
		var asked wire.KeptScreen
		_ = wire.Decode(c.Request.Args, &asked)
		if c.Request.Op == wire.OpKeepScreen {
			c.Answer(nil)
			_, _ = c.Write(slices.Concat(size, fill(whole, red), synced))
		} else if c.Answer(asked.Name != ""); asked.Name != "" {
			_, _ = c.Read(make([]byte, 1))
			_, _ = c.Write(slices.Concat(fill(corner, green), synced))
		} else {
			_, _ = c.Read(make([]byte, 1))
			_, _ = c.Write(slices.Concat(size, fill(whole, blue), synced))
		}
		_, _ = c.Read(make([]byte, 1))
	})
	kept, err := NewMirror(link, 100, 100).Keep(t.Context())
	require.NoError(t, err)
	for length, want := range map[int][]color.RGBA{len(kept.Frames): {green, red}, len(kept.Frames) / 2: {blue, blue}} {
		m := NewMirror(link, 100, 100)
		m.StartFrom(Kept{Name: kept.Name, Frames: kept.Frames[:length]})
		require.NoError(t, m.Sync(t.Context()))
		got := m.CopyRect(whole)
		require.Equal(t, want, []color.RGBA{got.RGBAAt(5, 5), got.RGBAAt(50, 50)})
	}
}
