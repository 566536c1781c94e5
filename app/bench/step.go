package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"belljar/app/client"
)

const (
	rounds         = 31
	baselineRounds = 9
)

func measureSteps(ctx context.Context, l *lab) ([]Result, error) {
	l.say("Opening the page", 10)
	if err := l.setScene(ctx); err != nil {
		return nil, err
	}
	var click, settled, still, scroll, xdotool, pynput, scrot, xdotoolScroll, pynputScroll float64
	steps := []struct {
		name    string
		into    *float64
		measure func() ([]float64, error)
	}{
		{"clicks", &click, func() ([]float64, error) { return l.clicks(ctx, onWindow, new(0)) }},
		{"settled clicks", &settled, func() ([]float64, error) { return l.clicks(ctx, onWindow, nil) }},
		{"screenshots", &still, func() ([]float64, error) { return l.stills(ctx) }},
		{"xdotool and scrot", &xdotool, func() ([]float64, error) { return l.baseline(ctx, "xdotool", onWindow, true) }},
		{"pynput and Pillow", &pynput, func() ([]float64, error) { return l.baseline(ctx, "pynput", onWindow, true) }},
		{"scrot", &scrot, func() ([]float64, error) { return l.baseline(ctx, "xdotool", onWindow, false) }},
		{"scrolling", &scroll, func() ([]float64, error) { return l.clicks(ctx, onPage, new(0)) }},
		{"scrolling with xdotool", &xdotoolScroll, func() ([]float64, error) { return l.baseline(ctx, "xdotool", onPage, true) }},
		{"scrolling with pynput", &pynputScroll, func() ([]float64, error) { return l.baseline(ctx, "pynput", onPage, true) }},
	}
	for i, s := range steps {
		l.say("Timing "+s.name, 20+60*i/len(steps))
		times, err := s.measure()
		if err != nil {
			return nil, fmt.Errorf("timing %s: %w", s.name, err)
		}
		*s.into = median(times)
	}
	l.say("Timing files", 80)
	files, err := measureFiles(ctx, l)
	return append([]Result{
		faster("click_vs_xdotool", click, xdotool, 10),
		faster("click_vs_pynput", click, pynput, 4),
		faster("settled_click_vs_xdotool", settled, xdotool, 0),
		faster("settled_click_vs_pynput", settled, pynput, 0),
		faster("scroll_vs_xdotool", scroll, xdotoolScroll, 0),
		faster("scroll_vs_pynput", scroll, pynputScroll, 0),
		faster("unchanged_png_vs_scrot", still, scrot, 100),
	}, files...), err
}

func (l *lab) baseline(ctx context.Context, tool string, s spot, click bool) (times []float64, err error) {
	command := fmt.Sprintf("python3 baseline.py %s %d %d %d", tool, baselineRounds, s.probe.X, s.probe.Y)
	if click {
		command += fmt.Sprintf(" %d %d", s.click.X, s.click.Y)
	}
	out, err := l.run(ctx, command)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(out), &times); err != nil || len(times) != baselineRounds {
		return nil, errors.Join(fmt.Errorf("the baseline printed %.100q", out), err)
	}
	return times, nil
}

func (l *lab) clicks(ctx context.Context, s spot, settleMS *int) ([]float64, error) {
	return repeat(rounds, func() (time.Duration, error) { return l.click(ctx, s, settleMS) })
}

// click times a click until the client holds a PNG that shows its effect.
func (l *lab) click(ctx context.Context, s spot, settleMS *int) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	last, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{SettleMS: new(200)})
	if err != nil {
		return 0, err
	}
	before, err := colourAt(last, s.probe)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	answer, err := l.Act(ctx, l.id, client.ActionsRequest{
		Actions:    []client.Action{client.Action{Type: client.ActionClick}.At(s.click.X, s.click.Y)},
		Screenshot: &client.ScreenshotOptions{SettleMS: settleMS},
	})
	if err == nil {
		err = answer.Err()
	}
	if err != nil {
		return 0, err
	}
	for shot := answer.Screenshot; ; {
		if took := time.Since(began); !bytes.Equal(shot.Data, last.Data) {
			if now, err := colourAt(shot, s.probe); err != nil || now != before {
				return took, err
			}
		}
		last = shot
		if shot, err = l.Screenshot(ctx, l.id, client.ScreenshotOptions{}); err != nil {
			return 0, err
		}
	}
}

func (l *lab) stills(ctx context.Context) ([]float64, error) {
	return repeat(5*rounds, func() (time.Duration, error) {
		began := time.Now()
		_, err := l.Screenshot(ctx, l.id, client.ScreenshotOptions{})
		return time.Since(began), err
	})
}

// repeat returns the milliseconds of n runs.
func repeat(n int, run func() (time.Duration, error)) ([]float64, error) {
	times := make([]float64, n)
	for i := range times {
		took, err := run()
		if err != nil {
			return nil, err
		}
		times[i] = took.Seconds() * 1000
	}
	return times, nil
}
