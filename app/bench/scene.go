package bench

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/png"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/pause"
)

// spot is where to click, and the pixel that then changes colour.
type spot struct{ click, probe image.Point }

var (
	onWindow = spot{click: image.Pt(1080, 600), probe: image.Pt(1040, 580)}
	onPage   = spot{click: image.Pt(600, 400), probe: image.Pt(20, 400)}
	red      = color.RGBA{R: 0xff, A: 0xff}
)

// setScene shows the page in Chromium with the small window on top, and waits
// until Chromium has finished starting.
func (l *lab) setScene(ctx context.Context) error {
	if l.sceneSet {
		return nil
	}
	l.sceneSet = true
	if err := l.copyScripts(ctx); err != nil {
		return err
	}
	if _, err := l.run(ctx, "python3 page.py && { chromium ~/page.html & python3 target.py & } >/dev/null 2>&1"); err != nil {
		return err
	}
	if err := until(ctx, "the page and the window", func() (bool, error) { return l.arrange(ctx) }); err != nil {
		return err
	}
	// Nine tenths of five seconds on two processors, in hundredths of a second.
	const idle = `a=$(awk '/^cpu /{print $5}' /proc/stat); sleep 5; awk -v a=$a '/^cpu /{print ($5 - a > 900)}' /proc/stat`
	return until(ctx, "the guest to go idle", func() (bool, error) {
		out, err := l.run(ctx, idle)
		return strings.TrimSpace(out) == "1", err
	})
}

func (l *lab) arrange(ctx context.Context) (bool, error) {
	list, err := l.Windows(ctx, l.id)
	if err != nil {
		return false, err
	}
	for _, w := range list.Windows {
		if w.Title == "Target" && w.X != 1000 {
			return false, l.ChangeWindow(ctx, l.id, w.ID, client.WindowRequest{Action: client.WindowMove, X: new(1000), Y: new(540)})
		}
	}
	shot, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{})
	if err != nil {
		return false, err
	}
	img, err := png.Decode(bytes.NewReader(shot.Data))
	if err != nil || img.At(onWindow.probe.X, onWindow.probe.Y) != red || img.At(onPage.probe.X, onPage.probe.Y) != red {
		return false, pause.For(ctx, time.Second)
	}
	return true, nil
}

func colourAt(shot *client.Screenshot, p image.Point) (color.Color, error) {
	img, err := png.Decode(bytes.NewReader(shot.Data))
	if err != nil {
		return nil, err
	}
	return img.At(p.X, p.Y), nil
}
