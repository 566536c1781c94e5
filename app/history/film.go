package history

import (
	"context"
	"image"
	"image/color"
	"image/draw"
	"time"

	"belljar/app/machine"
	"belljar/app/pause"
	"belljar/app/recording"
	"belljar/app/sandbox"
	"belljar/app/screen"
	"belljar/app/settings"
)

const (
	frameGap = 200 * time.Millisecond
	retryGap = time.Second
)

// curtain is all that a recording shows of a takeover.
var curtain = image.NewUniform(color.Gray{Y: 0x40})

func (r *Record) recordingLimits() (size int64, tooOld time.Time) {
	config := r.Config()
	return int64(settings.RecordingMB.In(config)) << 20, time.Now().AddDate(0, 0, -settings.TimelineDays.In(config))
}

// film records one boot of a sandbox. It does not keep the sandbox from being idle.
func (r *Record) film(s *sandbox.Sandbox, m *machine.Machine) {
	running, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { <-m.Done(); stop() }()
	size := s.View().Screen
	f := filming{
		Writer: recording.Writer{Dir: r.RecordingDir(), Limits: r.recordingLimits},
		mirror: m.Screen(), bounds: image.Rect(0, 0, size.Width, size.Height),
	}
	for failing := false; running.Err() == nil; {
		view, changed := s.Watch()
		if view.TakenOver {
			select {
			case <-changed:
			case <-running.Done():
			}
			continue
		}
		untaken := s.Untaken()
		err := f.follow(running, untaken)
		if err == nil && untaken.Err() != nil {
			err = f.drawCurtain()
		}
		if err != nil && !failing {
			r.Log.Error("cannot write the recording", "error", err)
		}
		if failing = err != nil; untaken.Err() == nil {
			_ = pause.For(running, retryGap)
		}
	}
}

type filming struct {
	recording.Writer
	mirror *screen.Mirror
	bounds image.Rectangle
}

// follow adds frames until either context ends, or the guest fails to show its
// screen. Its error is the disk's.
func (f *filming) follow(running, untaken context.Context) error {
	ctx, cancel := sandbox.Within(running, untaken)
	defer cancel()
	watcher := f.mirror.Watch()
	defer watcher.Close()
	// Without a sync, the mirror might still show the end of a takeover.
	for shown := f.mirror.Sync(ctx) == nil; shown; {
		update, err := watcher.Next(ctx)
		shown = err == nil
		var changed image.Rectangle
		for _, rect := range update.Rects {
			changed = changed.Union(rect.Intersect(f.bounds))
		}
		if !changed.Empty() {
			if f.NeedsWhole() {
				changed = f.bounds
			}
			picture := f.mirror.CopyRect(changed)
			if untaken.Err() != nil {
				return nil //nolint:nilerr // A takeover is no failure.
			}
			if err := f.Add(picture, time.Now()); err != nil {
				return err
			}
		}
		_ = pause.For(ctx, frameGap)
		shown = shown && ctx.Err() == nil
	}
	return nil
}

func (f *filming) drawCurtain() error {
	picture := image.NewRGBA(f.bounds)
	draw.Draw(picture, f.bounds, curtain, image.Point{}, draw.Src)
	return f.Add(picture, time.Now())
}
