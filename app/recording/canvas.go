package recording

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"io"

	"belljar/app/screen"
	"belljar/guest/wire"
)

// Curtain is a frame that shows nothing.
func Curtain(bounds image.Rectangle) *image.RGBA {
	picture := image.NewRGBA(bounds)
	draw.Draw(picture, bounds, image.NewUniform(color.Gray{Y: 0x40}), image.Point{}, draw.Src)
	return picture
}

// withRoom puts a curtain first if the screen grew, as the first frame sets the size of all.
func withRoom(frames []frame) []frame {
	room := frameHeader{UnixMilli: frames[0].UnixMilli}
	for _, f := range frames {
		room.Width, room.Height = max(room.Width, f.X+f.Width), max(room.Height, f.Y+f.Height)
	}
	if room.Width == frames[0].Width && room.Height == frames[0].Height || max(room.Width, room.Height) > wire.MaxScreenSide {
		return frames
	}
	png := screen.EncodePNG(Curtain(image.Rect(0, 0, int(room.Width), int(room.Height))))
	return append([]frame{{room, io.NewSectionReader(bytes.NewReader(png), 0, int64(len(png)))}}, frames...)
}
