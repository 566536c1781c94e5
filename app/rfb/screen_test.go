package rfb

import (
	"bufio"
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/screen"
)

func TestTheClientSeesTheScreenAndEachChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, nil)
		v.update(false)
		require.Equal(t, d.pixels, v.canvas.pixels)
		require.Zero(t, v.canvas.rawPixels, "a plain screen goes as fills")
		require.True(t, v.canvas.extraButtons)

		d.paint(image.Rect(290, 90, 300, 100), color.RGBA{200, 100, 50, 255})
		v.update(true)
		require.Equal(t, d.pixels, v.canvas.pixels)

		clear(v.canvas.pixels.Pix)
		v.update(false)
		require.Equal(t, d.pixels, v.canvas.pixels)
	})
}

func TestTheClientFollowsAChangeOfSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, d)
		v.update(false)
		for i, size := range []image.Point{{500, 400}, {40, 30}} {
			synctest.Wait()
			d.pixels = image.NewRGBA(image.Rectangle{Max: size})
			d.paint(d.pixels.Rect, color.RGBA{200, 100, 50, 255})
			v.update(true)
			v.update(true)
			require.Equal(t, d.pixels, v.canvas.pixels)
			v.send(pointerMessage(450, 900, 0))
			moved := d.received()[i]
			require.Equal(t, image.Pt(min(450, size.X-1), size.Y-1), image.Pt(moved.X, moved.Y))
		}
	})
}

func TestAnUpdateNeedsBothARequestAndAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, nil)
		requireSilence := func() {
			require.NoError(t, v.conn.SetReadDeadline(time.Now().Add(time.Minute)))
			_, err := v.conn.Read(make([]byte, 1))
			require.ErrorIs(t, err, os.ErrDeadlineExceeded)
			require.NoError(t, v.conn.SetReadDeadline(time.Time{}))
		}
		requireSilence()
		v.update(true)
		v.send(requestMessage(true, d.pixels.Rect), requestMessage(false, image.Rect(500, 500, 600, 600)))
		requireSilence()
	})
}

func TestTheCursorKeepsItsHotSpotAndSoftEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, nil)
		shape := image.NewRGBA(image.Rect(0, 0, 2, 1))
		shape.SetRGBA(1, 0, color.RGBA{128, 0, 0, 128})
		d.changes <- screen.Update{Cursor: &screen.Cursor{Image: shape, Hot: image.Pt(1, 0)}}
		v.update(true)
		require.Equal(t, image.Pt(1, 0), v.canvas.hot)
		require.Equal(t, []byte{1, 0, 0, 0, 0, 0, 255, 0, 0, 128}, v.canvas.cursor)
	})
}

func anyArea(t *rapid.T) image.Rectangle {
	x, y := rapid.IntRange(-20, 320), rapid.IntRange(-20, 120)
	return image.Rect(x.Draw(t, "x"), y.Draw(t, "y"), x.Draw(t, "x"), y.Draw(t, "y"))
}

func TestAnyDrawingArrivesExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newDesk()
		shown := canvas{pixels: d.CopyRect(d.pixels.Rect)}
		var damage []image.Rectangle
		for range rapid.IntRange(0, 2*maxDamage).Draw(t, "strokes") {
			area := anyArea(t)
			shade := color.RGBA{rapid.Byte().Draw(t, "red"), 7, 9, 255}
			draw.Draw(d.pixels, area, image.NewUniform(shade), image.Point{}, draw.Src)
			damage = addDamage(damage, d.pixels.Rect, area)
			require.LessOrEqual(t, len(damage), maxDamage)
		}
		var sent bytes.Buffer
		encodings := setEncodings{fills: rapid.Bool().Draw(t, "fills")}
		require.NoError(t, writeUpdate(bufio.NewWriter(&sent), (&painter{screen: d}).encode(frame{damage: damage}, encodings)))
		shown.readUpdate(t, &sent)
		require.Zero(t, sent.Len())
		require.True(t, bytes.Equal(d.pixels.Pix, shown.pixels.Pix))
		require.LessOrEqual(t, shown.rawPixels, len(d.pixels.Pix)/pixelSize)
	})
}
