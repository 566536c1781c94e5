package tray

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"belljar/app/client"
)

// Topic is a part of the main window, by the name that it shows.
type Topic string

// The topics.
const (
	SandboxesTopic Topic = "Sandboxes"
	HistoryTopic   Topic = "Deleted sandboxes"
	ProfilesTopic  Topic = "Profiles and sites"
	SecretsTopic   Topic = "Secrets"
	AppsTopic      Topic = "Connected apps"
	KeysTopic      Topic = "Model keys"
	SignInsTopic   Topic = "Keep me signed in"
	StorageTopic   Topic = "Images and disk"
	GeneralTopic   Topic = "General"
)

// Topics are in the order shown. The settings begin with ProfilesTopic.
var Topics = []Topic{
	SandboxesTopic, HistoryTopic, ProfilesTopic, SecretsTopic, AppsTopic, KeysTopic, SignInsTopic, StorageTopic, GeneralTopic,
}

// A loader fetches what a page needs, and returns what makes the page of that.
type loader func(context.Context, *client.Client) (func(*sheet), error)

func loaderOf(topic Topic) loader {
	return map[Topic]loader{
		SandboxesTopic: loadSandboxes, HistoryTopic: loadHistory, ProfilesTopic: loadProfiles, SecretsTopic: loadSecrets,
		AppsTopic: loadApps, KeysTopic: loadKeys, SignInsTopic: loadSignIns, StorageTopic: loadStorage,
	}[topic]
}

// MainView is what the main window shows.
type MainView struct {
	Topic Topic
	// Banners are what needs the person, whichever page is open.
	Banners []Card
	Contents
	Stop    Control
	Outcome Notice
}

// redrawEvery is how soon the window follows the tray's state.
const redrawEvery = 200 * time.Millisecond

// Main is the model of the main window. It lasts, and asks the daemon for
// anything, only while that is open.
type Main struct {
	tray *Tray
	// life is the tray's, so that closing the window cancels no job. open ends with the window.
	life, open context.Context
	stop       context.CancelFunc
	window     Window[MainView]

	// mu is taken before the tray's.
	mu    sync.Mutex
	topic Topic
	// sandbox is the ID of the one whose own page is open, if any.
	sandbox string
	// compose makes the page, and is nil until that is loaded.
	compose func(*sheet)
	// loads counts them, so that one which was overtaken is dropped.
	loads int
	// loadedIn is how the tray stood at the last of them.
	loadedIn string
	jobs     map[string]job
	busy     map[string]bool
	outcome  Notice
	glances  map[string]*glance
	shown    MainView
}

// ShowMain opens the main window, or brings it to the front. It does not block.
func (t *Tray) ShowMain(ctx context.Context) { t.Do(ctx, Command{Verb: ShowMain}) }

// StandIn says whether the desktop lacks a tray. While it does, the main window
// is open, and closing it asks to quit.
func (t *Tray) StandIn(ctx context.Context, noTray bool) {
	t.update(func(s *state) { s.standsIn = noTray })
	if noTray {
		t.ShowMain(ctx)
	}
}

// showMain leaves a window that is open on its page, unless a topic is given.
func (t *Tray) showMain(ctx context.Context, topic Topic) {
	m := &Main{tray: t, life: ctx, topic: SandboxesTopic, busy: map[string]bool{}, glances: map[string]*glance{}}
	m.window = t.shell.MainWindow(m)
	m.open, m.stop = context.WithCancel(ctx)
	if open, taken := t.windows.LoadOrStore(Command{Verb: ShowMain}, m); taken {
		m.stop()
		m = open.(*Main)
		m.window.Raise()
	} else {
		defer func() { go m.run() }()
	}
	if topic != "" {
		m.Show(topic)
	}
}

func (m *Main) run() {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	for {
		m.change(m.glanceAround)
		select {
		case <-ticker.C:
		case <-m.open.Done():
			return
		}
	}
}

func (m *Main) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if change(); m.open.Err() != nil {
		return
	}
	if now := m.tray.standing(); now != m.loadedIn {
		m.loadedIn = now
		m.loads++
		go m.load(m.loads, m.topic)
	}
	if view := m.view(); !reflect.DeepEqual(view, m.shown) {
		m.shown = view
		m.window.Draw(view)
	}
}

// standing changes whenever a page may have to be loaded again.
func (t *Tray) standing() string {
	windows := 0
	for range t.windows.Range {
		windows++
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.state
	ready := 0
	for _, sandbox := range s.sandboxes {
		if sandbox.Phase == client.Ready {
			ready++
		}
	}
	return fmt.Sprint(s.connected, windows, ready, len(s.sandboxes), len(s.past), len(s.checkpointed), len(s.pending), s.requests, s.remembering)
}

func (m *Main) load(turn int, topic Topic) {
	var compose func(*sheet)
	var err error
	if topic == GeneralTopic {
		compose = loadGeneral(m.open)
	} else {
		err = m.tray.call(m.open, func(c *client.Client) (err error) {
			compose, err = loaderOf(topic)(m.open, c)
			return err
		})
	}
	if err != nil {
		compose = func(s *sheet) {
			if s.state.connected { // Otherwise a banner says why.
				again := s.button("", "Try again", func(context.Context) (string, error) { return "", nil })
				s.add(Card{Key: "failed", Title: "This page cannot be shown", Warning: failureNotice(err).Text, Buttons: []Control{again}})
			}
		}
	}
	m.change(func() {
		if turn == m.loads {
			m.compose = compose
		}
	})
}

// view needs mu.
func (m *Main) view() MainView {
	m.tray.mu.Lock()
	defer m.tray.mu.Unlock()
	s := &sheet{Contents: Contents{Title: string(m.topic)}, tray: m.tray, state: &m.tray.state, main: m, jobs: map[string]job{}}
	if m.compose == nil {
		s.Intro = "Loading…"
	} else {
		m.compose(s)
	}
	m.jobs = s.jobs
	return MainView{Topic: m.topic, Banners: s.banners(), Contents: s.Contents, Stop: s.item("", s.state.stopItem()).toned(ToneDanger), Outcome: m.outcome}
}

func (s *sheet) banners() (banners []Card) {
	add := func(text string, buttons ...Control) {
		banners = append(banners, Card{Key: fmt.Sprint("banner", len(banners)), Text: text, Buttons: buttons})
	}
	switch {
	case !s.state.connected && s.state.starting():
		add("Belljar is starting…")
	case !s.state.connected:
		add("Belljar is not running.", s.command("", "Start Belljar", Start))
	}
	if s.state.agentsStopped() {
		add("All agents are stopped. Nothing was deleted.", s.item("", s.state.releaseItem()))
	}
	if n := s.state.requests; n > 0 {
		add(count(n, "request waits", "requests wait")+" for your answer.", s.command("", "Answer…", ShowRequests))
	}
	if n := s.state.alerts; n > 0 {
		add(count(n, "alert", "alerts")+": a sandbox did something that you should know of.", s.command("", "Show alerts…", ShowAlerts))
	}
	problems := slices.DeleteFunc(slices.Clone(s.state.problems), func(p string) bool { return p == client.AgentsStopped })
	if len(problems) > 0 {
		add(plainly(problems...))
	}
	return banners
}

// Show turns to a topic.
func (m *Main) Show(topic Topic) { m.turnTo(topic, "") }

func (m *Main) turnTo(topic Topic, sandbox string) {
	m.change(func() {
		if topic != m.topic {
			m.compose = nil
		}
		m.topic, m.sandbox, m.outcome, m.loadedIn = topic, sandbox, Notice{}, ""
	})
}

// Press does what the button stands for, if it is still there and enabled.
func (m *Main) Press(b Control) {
	m.change(func() {
		do := m.jobs[b.Key]
		if do == nil {
			return
		}
		m.busy[b.Key], m.outcome = true, Notice{}
		go func() {
			outcome, err := do(m.life)
			if errors.Is(err, context.Canceled) {
				outcome, err = "", nil
			}
			if err != nil && m.open.Err() != nil {
				m.tray.shell.Ask(failure("That did not work", err))
			}
			m.change(func() {
				delete(m.busy, b.Key)
				if m.loadedIn, m.outcome = "", (Notice{Text: outcome}); err != nil {
					m.outcome = failureNotice(err)
				}
			})
		}()
	})
}

// MayClose reports whether the window may close. One that stands in for the tray asks to quit instead.
func (m *Main) MayClose() bool {
	var standsIn bool
	if m.tray.update(func(s *state) { standsIn = s.standsIn }); standsIn {
		m.tray.Do(m.life, Command{Verb: Quit})
	}
	return !standsIn
}

// Closed says that the person closed the window.
func (m *Main) Closed() {
	m.stop()
	m.tray.windows.CompareAndDelete(Command{Verb: ShowMain}, m)
}
