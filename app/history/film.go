package history

import (
	"context"
	"image"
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

func (r *Record) recordingLimits() (size int64, tooOld time.Time) {
	config := r.Config()
	return int64(settings.RecordingMB.In(config)) << 20, time.Now().AddDate(0, 0, -settings.TimelineDays.In(config))
}

// film records one boot of a sandbox. It does not keep the sandbox from being idle.
func (r *Record) film(s *sandbox.Sandbox, m *machine.Machine) {
	running, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { <-m.Done(); stop() }()
	f := filming{Writer: recording.Writer{Dir: r.RecordingDir(), Limits: r.recordingLimits}, mirror: m.Screen()}
	f.bounds = f.screen()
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
		if now := f.screen(); now != f.bounds {
			// A smaller screen would leave the edges of the larger one showing.
			if err := f.drawCurtain(); err != nil {
				return err
			}
			f.bounds, changed = now, now
		}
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

func (f *filming) screen() image.Rectangle { return image.Rectangle{Max: image.Pt(f.mirror.Size())} }

// drawCurtain adds all that a recording shows of a takeover.
func (f *filming) drawCurtain() error { return f.Add(recording.Curtain(f.bounds), time.Now()) }
