package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/app/vendors"
)

// view is a screen as the model sees it. All its coordinates are in the picture.
type view struct {
	screen, picture client.Screen
	scale           float64
}

func viewOf(screen client.Screen) view {
	scale := fit(screen, 1)
	return view{screen: screen, picture: scaled(screen, scale), scale: scale}
}

// fit is the largest scale, up to most, at which the strictest model takes a picture as
// it is. A client shrinks a larger one without saying so, and the model's points then miss.
func fit(size client.Screen, most int) float64 {
	fitted, _ := vendors.Size(client.VendorAnthropic, image.Pt(size.Width, size.Height).Mul(most), client.VendorOptions{}) // Only options can be wrong.
	return float64(max(fitted.X, fitted.Y)) / float64(max(size.Width, size.Height))
}

func scaled(size client.Screen, scale float64) client.Screen {
	side := func(n int) int { return max(int(math.Round(float64(n)*scale)), 1) }
	return client.Screen{Width: side(size.Width), Height: side(size.Height)}
}

// convert takes the middle of a pixel from one size to another.
func convert(p client.Point, from, to client.Screen) client.Point {
	return client.Point{X: (2*p.X + 1) * to.Width / (2 * from.Width), Y: (2*p.Y + 1) * to.Height / (2 * from.Height)}
}

func (v view) toScreen(p client.Point) (client.Point, error) {
	if p.X < 0 || p.Y < 0 || p.X >= v.picture.Width || p.Y >= v.picture.Height {
		return p, fmt.Errorf("The point %d,%d is outside the screenshot, which is %dx%d.", p.X, p.Y, v.picture.Width, v.picture.Height)
	}
	return convert(p, v.picture, v.screen), nil
}

// aim returns an action with its points on the screen.
func (v view) aim(a client.Action) (_ client.Action, err error) {
	if a.X != nil && a.Y != nil {
		p, err := v.toScreen(client.Point{X: *a.X, Y: *a.Y})
		if err != nil {
			return a, err
		}
		a = a.At(p.X, p.Y)
	}
	a.Path = slices.Clone(a.Path)
	for i := 0; i < len(a.Path) && err == nil; i++ {
		a.Path[i], err = v.toScreen(a.Path[i])
	}
	return a, err
}

// place returns an element with its box in the picture.
func (v view) place(e client.Element) client.Element {
	first := convert(client.Point{X: e.X, Y: e.Y}, v.screen, v.picture)
	last := convert(client.Point{X: e.X + e.Width - 1, Y: e.Y + e.Height - 1}, v.screen, v.picture)
	e.X, e.Y, e.Width, e.Height = first.X, first.Y, last.X-first.X+1, last.Y-first.Y+1
	return e
}

// box is a part of the picture.
type box struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

const mostZoom = 4

// zoom returns the options of a close-up.
func (v view) zoom(b box) (client.ScreenshotOptions, error) {
	if b.Width < 1 || b.Height < 1 {
		return client.ScreenshotOptions{}, fmt.Errorf("A region needs a width and a height above 0, not %dx%d.", b.Width, b.Height)
	}
	first, firstErr := v.toScreen(client.Point{X: b.X, Y: b.Y})
	last, lastErr := v.toScreen(client.Point{X: b.X + b.Width - 1, Y: b.Y + b.Height - 1})
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return client.ScreenshotOptions{}, err
	}
	size := client.Screen{Width: last.X - first.X + 1, Height: last.Y - first.Y + 1}
	return client.ScreenshotOptions{Region: fmt.Sprintf("%d,%d,%d,%d", first.X, first.Y, size.Width, size.Height), Scale: fit(size, mostZoom)}, nil
}

func (c *call) view() view { return viewOf(c.sandbox.Screen) }

// attach adds a screenshot to a reply. One that has too many bytes is taken again
// as a JPEG of the same size, so that its coordinates stay as they are.
func (c *call) attach(ctx context.Context, r *reply, shot *client.Screenshot, options client.ScreenshotOptions) *reply {
	settled := shot.Settled
	options.Format, options.SettleMS = "jpeg", nil
	for options.Quality = 80; len(shot.Data) > settings.MCPImageBytes.In(c.config); options.Quality /= 2 {
		err := error(settings.MCPImageBytes.Exceeded(c.config, "The size of the screenshot"))
		if options.Quality > 1 {
			shot, err = c.Screenshot(ctx, c.sandbox.ID, options)
		}
		if err != nil {
			r.Content = append(r.Content, failure(err).Content...)
			return r.failed()
		}
	}
	caption := fmt.Sprintf("The screenshot is %dx%d. Coordinates are its pixels.", shot.Width, shot.Height)
	if whole := c.view().picture; options.Region != "" {
		caption = fmt.Sprintf("This is a close-up. Coordinates are still those of the whole %dx%d screenshot.", whole.Width, whole.Height)
	}
	if !settled {
		caption += " The screen was still changing."
	}
	return r.say(caption).show(shot.Data, shot.Format)
}
