package desktop

import (
	"context"
	"errors"
	"fmt"
	"image"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"belljar/guest/account"
	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
	"belljar/guest/x11"
)

const (
	restartGap = 300 * time.Millisecond
	pollGap    = 25 * time.Millisecond
	// A display that is silent for hangAfter, as when an app holds a grab on it, is restarted.
	checkEvery = 10 * time.Second
	hangAfter  = 30 * time.Second
	// displayPatience is how long a call waits for a display that is restarting.
	displayPatience = 30 * time.Second
)

type display = x11.Display

// Session runs the display, the window manager and the panel, and starts again
// whichever of them dies.
type Session struct {
	// size is the screen's, and room the most that it can grow to.
	size atomic.Pointer[image.Point]
	room image.Point

	mu      sync.Mutex
	display *x11.Display // nil while there is none
	drawn   bool
	news    chan struct{} // closed and replaced when either changes
}

// Start starts the desktop in the background.
func Start(width, height int) *Session {
	s := &Session{room: image.Pt(max(width, roomWidth), max(height, roomHeight)), news: make(chan struct{})}
	s.size.Store(new(image.Pt(width, height)))
	go keepRunning(context.Background(), "dbus-daemon", "--session", "--nofork", "--nopidfile", "--address="+process.BusAddress)
	go func() {
		removeStaleLocks()
		for {
			log.Printf("the display ended: %v", s.run())
			s.publish(nil, false)
			time.Sleep(restartGap)
		}
	}()
	return s
}

// removeStaleLocks clears what Chromium leaves when the power is cut. The
// process that its lock names may by now be another.
func removeStaleLocks() {
	_ = files.AsUser(func() error {
		locks, err := filepath.Glob(account.Home + "/.config/chromium/Singleton*")
		for _, lock := range locks {
			_ = os.Remove(lock)
		}
		return err
	})
}

// run lasts as long as one X server does.
func (s *Session) run() error {
	server, err := s.startServer()
	if err != nil {
		return err
	}
	defer func() {
		process.Display.Kill()
		_ = server.Wait()
	}()
	display, err := x11.Open()
	if err == nil {
		size := *s.size.Load()
		centre := []wire.Input{{Kind: wire.InputMove, X: size.X / 2, Y: size.Y / 2}}
		err = errors.Join(display.Resize(size), display.Input(context.Background(), centre), display.AnnounceDesktop())
	}
	if err != nil {
		return err
	}
	s.publish(display, false)

	ctx, cancel := context.WithCancel(context.Background())
	var parts sync.WaitGroup
	defer parts.Wait()
	defer cancel()
	parts.Go(func() { keepRunning(ctx, "openbox", "--sm-disable", "--config-file", "/etc/belljar/openbox.xml") })
	parts.Go(func() {
		hangWallpaper(ctx)
		if poll(ctx, display.PanelDrawn) {
			s.publish(display, true)
		}
	})
	parts.Go(func() { keepRunning(ctx, "tint2", "-c", "/etc/belljar/tint2rc") })
	return watch(display)
}

func hangWallpaper(ctx context.Context) {
	if err := runOnce(ctx, "xwallpaper", "--no-randr", "--zoom", "/etc/belljar/wallpaper.png"); err != nil {
		log.Printf("the wallpaper: %v", err)
	}
}

// startServer returns once Xvfb accepts clients.
func (s *Session) startServer() (*exec.Cmd, error) {
	_ = os.Remove("/tmp/.X11-unix/X0")
	_ = os.Remove("/tmp/.X0-lock")
	// The host draws the pointer. Loading GLX would take longer than all the rest.
	server, err := process.Service("Xvfb", ":0", "-screen", "0", fmt.Sprintf("%dx%dx24", s.room.X, s.room.Y), "-dpi", "96",
		"-displayfd", "3", "-nolisten", "tcp", "-noreset", "-nocursor", "-extension", "GLX", "-s", "0")
	if err != nil {
		return nil, err
	}
	ready, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ready.Close() }()
	server.ExtraFiles = []*os.File{w}
	if err := errors.Join(process.Display.Start(server), w.Close()); err != nil {
		return nil, err
	}
	// The server writes its number and a line end, and dies if it cannot.
	_ = ready.SetReadDeadline(time.Now().Add(2 * hangAfter))
	var number int
	if _, err := fmt.Fscanln(ready, &number); err != nil {
		process.Display.Kill()
		return nil, errors.Join(err, server.Wait())
	}
	return server, nil
}

// watch returns when the display is lost, and kills one that hangs.
func watch(display *x11.Display) error {
	for {
		select {
		case <-display.Lost():
			return errors.New("its connection closed")
		case <-time.After(checkEvery):
		}
		hang := time.AfterFunc(hangAfter, process.Display.Kill)
		_ = display.Ping() // A failure closes Lost.
		hang.Stop()
	}
}

func runOnce(ctx context.Context, argv ...string) error {
	cmd, err := process.Service(argv...)
	if err != nil {
		return err
	}
	if err := process.Desktop.Start(cmd); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	return cmd.Wait()
}

// keepRunning restarts a program until ctx ends, more slowly while it keeps failing.
func keepRunning(ctx context.Context, argv ...string) {
	const longestGap = 5 * time.Second
	for gap := restartGap; ; gap = min(2*gap, longestGap) {
		started := time.Now()
		err := runOnce(ctx, argv...)
		if time.Since(started) > longestGap {
			gap = restartGap
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(gap):
			log.Printf("restarting %s, which ended: %v", argv[0], err)
		}
	}
}

// poll waits for done, and reports false if ctx ends first.
func poll(ctx context.Context, done func() bool) bool {
	for !done() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollGap):
		}
	}
	return true
}

func (s *Session) publish(display *x11.Display, drawn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.display, s.drawn = display, drawn
	close(s.news)
	s.news = make(chan struct{})
}

// Await returns the display once the desktop has reached a stage.
func (s *Session) Await(ctx context.Context, stage wire.Stage) (*x11.Display, error) {
	for {
		s.mu.Lock()
		display, drawn, news := s.display, s.drawn, s.news
		s.mu.Unlock()
		if display != nil && (drawn || stage == wire.StageDisplay) {
			select {
			case <-display.Lost():
			default:
				return display, nil
			}
		}
		select {
		case <-news:
		case <-ctx.Done():
			return nil, wire.Errorf(wire.NotReady, "The sandbox's display is not running.")
		}
	}
}

// Display returns the display, waiting a while if it is restarting.
func (s *Session) Display(ctx context.Context) (*x11.Display, error) {
	ctx, cancel := context.WithTimeout(ctx, displayPatience)
	defer cancel()
	return s.Await(ctx, wire.StageDisplay)
}
