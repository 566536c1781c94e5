//go:build guest

// Package timeline tests timelines, recordings and takeover on real guests.
package timeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

const patience = 30 * time.Second

var red, green, blue = color.RGBA{R: 255, A: 255}, color.RGBA{G: 255, A: 255}, color.RGBA{B: 255, A: 255}

// box is a sandbox that the owner made and opened to agents.
type box struct {
	*rig.Rig
	id string
}

func boot(t *testing.T, req client.CreateRequest) box {
	t.Helper()
	r := rig.Start(t, rig.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	req.Agents, req.Name = true, "desk"
	return box{r, must(r.Owner.Create(ctx, req))(t).ID}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	return ctx
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if happened() {
			return nil
		}
		return errors.New("still waiting until " + what)
	})
}

func (b box) act(t *testing.T, as *client.Client, actions ...client.Action) {
	t.Helper()
	require.NoError(t, must(as.Act(patient(t), b.id, client.ActionsRequest{Actions: actions}))(t).Err())
}

// paint fills the desktop with a colour.
func (b box) paint(t *testing.T, c color.RGBA) {
	t.Helper()
	picture := image.NewRGBA(image.Rect(0, 0, 1280, 800))
	draw.Draw(picture, picture.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, picture))
	require.NoError(t, b.Owner.WriteFile(t.Context(), b.id, "paint.png", &file))
	b.Run(t, b.id, "xwallpaper --no-randr --stretch paint.png")
}

// shows reports whether a picture has the colour near its left edge, which no window covers.
func shows(t *testing.T, file []byte, want color.RGBA) bool {
	t.Helper()
	picture, _, err := image.Decode(bytes.NewReader(file))
	require.NoError(t, err)
	r, g, b, _ := picture.At(4, picture.Bounds().Dy()/2).RGBA()
	near := func(got uint32, want uint8) bool { return max(int(got>>8)-int(want), int(want)-int(got>>8)) < 24 }
	return near(r, want.R) && near(g, want.G) && near(b, want.B)
}

func (b box) events(t *testing.T) []client.TimelineEvent {
	t.Helper()
	return must(b.Owner.Timeline(t.Context(), b.id, client.TimelineQuery{Limit: 1000}))(t).Events
}

// entry waits for the first entry whose summary holds the words.
func (b box) entry(t *testing.T, kind, words string) (found client.TimelineEvent) {
	t.Helper()
	rig.Eventually(t, 5*time.Second, func() error {
		events := b.events(t)
		i := slices.IndexFunc(events, func(e client.TimelineEvent) bool { return e.Kind == kind && strings.Contains(e.Summary, words) })
		if i < 0 {
			return fmt.Errorf("no %s entry says %q in %+v", kind, words, events)
		}
		found = events[i]
		return nil
	})
	return found
}

func readAll(content io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// belljar runs the command, and returns all that it printed.
func (b box) belljar(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(patient(t), b.Program, args...)
	cmd.Env = b.Env
	out, _ := cmd.CombinedOutput()
	require.Equal(t, status, cmd.ProcessState.ExitCode(), "%s: %s", args, out)
	return string(out)
}
