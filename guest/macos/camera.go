package macos

import (
	"context"
	"errors"
	"image"
	"image/png"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/image/draw"

	"belljar/guest/polled"
	"belljar/guest/wire"
)

// toolPatience bounds one run of screencapture.
const toolPatience = 10 * time.Second

// point is the middle of a pixel, or of the nearest one that is on the screen.
func (g Geometry) point(x, y int) Point {
	return g.inPoints(float64(max(min(x, g.Width-1), 0))+0.5, float64(max(min(y, g.Height-1), 0))+0.5)
}

func (g Geometry) inPoints(x, y float64) Point {
	return Point{x * g.Points.X / float64(g.Width), y * g.Points.Y / float64(g.Height)}
}

func (g Geometry) pixel(p Point) image.Point {
	const roundingError = 1e-6
	return image.Pt(int(math.Floor(p.X*float64(g.Width)/g.Points.X+roundingError)), int(math.Floor(p.Y*float64(g.Height)/g.Points.Y+roundingError)))
}

func (d *Desktop) geometry() (Geometry, error) {
	g := d.Quartz.Screen()
	switch {
	case g.Width < 1 || g.Height < 1 || g.Points.X < 1 || g.Points.Y < 1:
		return g, wire.Errorf(wire.NotReady, "macOS has no display.")
	case max(g.Width, g.Height) > wire.MaxScreenSide:
		return g, wire.Errorf(wire.TooLarge, "The display has more than %d pixels on a side. Choose a lower resolution.", wire.MaxScreenSide)
	}
	return g, nil
}

type camera struct {
	*Desktop
	pixels []byte
}

// Capture returns the screen, in the display's own pixels.
func (d *Desktop) Capture() (*polled.Screen, error) {
	c := &camera{Desktop: d}
	if _, err := c.Shoot(); err != nil {
		return nil, err
	}
	return polled.New(c), nil
}

func (*camera) Close() {}

func (c *camera) Shoot() (polled.Picture, error) {
	if !c.Quartz.Permissions().Screen {
		return polled.Picture{}, errNoScreen
	}
	g, err := c.geometry()
	if err != nil {
		return polled.Picture{}, err
	}
	size := 4 * g.Width * g.Height
	c.pixels = slices.Grow(c.pixels[:0], size)[:size]
	if !c.Quartz.Capture(c.pixels, g.Width, g.Height) {
		if err := c.shootWithTool(g); err != nil {
			return polled.Picture{}, wire.Errorf(wire.NotReady, "macOS gave no picture of the screen: %v.", err)
		}
	}
	at := g.pixel(c.Quartz.Pointer())
	at = image.Pt(max(min(at.X, g.Width-1), 0), max(min(at.Y, g.Height-1), 0))
	return polled.Picture{Width: g.Width, Height: g.Height, Pixels: c.pixels, Pointer: at, Cursor: arrow}, nil
}

// shootWithTool is for a macOS that no longer has the call which Quartz.Capture makes.
func (c *camera) shootWithTool(g Geometry) error {
	dir, err := os.MkdirTemp("", "belljar-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, cancel := context.WithTimeout(context.Background(), toolPatience)
	defer cancel()
	path := dir + "/screen.png"
	if _, err := c.Run(ctx, "", "/usr/sbin/screencapture", "-x", "-m", path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	shot, err := png.Decode(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	whole := &image.RGBA{Pix: c.pixels, Stride: 4 * g.Width, Rect: image.Rect(0, 0, g.Width, g.Height)}
	draw.NearestNeighbor.Scale(whole, whole.Rect, shot, shot.Bounds(), draw.Src, nil)
	for i := 0; i < len(c.pixels); i += 4 {
		c.pixels[i], c.pixels[i+2] = c.pixels[i+2], c.pixels[i]
	}
	return nil
}

// arrow stands for the pointer, whose picture macOS keeps to itself.
var arrow = func() *polled.Cursor {
	const width, height = 12, 17
	inside := func(x, y int) bool { return x >= 0 && x <= y && 2*x+5*y <= 5*(height-1) }
	pixels := make([]byte, 0, 4*width*height)
	for y := range height {
		for x := range width {
			switch {
			case inside(x-1, y) && inside(x+1, y) && inside(x, y+1):
				pixels = append(pixels, 0, 0, 0, 0xff)
			case inside(x, y):
				pixels = append(pixels, 0xff, 0xff, 0xff, 0xff)
			default:
				pixels = append(pixels, 0, 0, 0, 0)
			}
		}
	}
	return &polled.Cursor{Box: wire.Box{Width: width, Height: height}, Pixels: pixels}
}()
