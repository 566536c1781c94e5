package tray

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
)

// MacSource is where macOS is to come from.
type MacSource string

// The sources. FromBase gives the image that is there a new agent.
const (
	FromApple    MacSource = "apple"
	FromFile     MacSource = "file"
	FromRegistry MacSource = "registry"
	FromBase     MacSource = "base"
)

// MacOption is a source, in plain words.
type MacOption struct {
	Source MacSource
	Label  string
	// Asks says what must be typed for it, if anything.
	Asks string
}

var (
	macUpdate  = MacOption{FromBase, "Keep this macOS, and update Belljar's agent in it", ""}
	macOptions = []MacOption{
		{FromApple, "Download it from Apple (recommended)", ""},
		{FromFile, "A restore image on this Mac", "The path of an .ipsw file"},
		{FromRegistry, "A Tart or Lume image in a registry", "registry/name:tag"},
	}
)

// MacForm is what the person has filled in.
type MacForm struct {
	Source MacSource
	// Text is the path or the reference.
	Text string
}

// MacStage is a page of the window.
type MacStage int

// The stages, in order.
const (
	MacChoosing MacStage = iota
	MacConsenting
	MacWorking
	MacDone
)

// MacSetupView is what the window "Set up macOS" shows.
type MacSetupView struct {
	Stage       MacStage
	Title, Text string
	Options     []MacOption
	Form        MacForm
	// Asks says what the form's text is, and is empty if it needs none.
	Asks     string
	Progress client.Progress
	// Confirm labels the button that goes ahead, if there is one, and Cancel the other.
	Confirm, Cancel string
	CanConfirm      bool
	Failure         string
}

// MacSetup is the model of that window. The work outlasts the window.
type MacSetup struct {
	tray *Tray

	mu  sync.Mutex
	ctx context.Context
	// window is nil while it is closed.
	window   Window[MacSetupView]
	base     *client.Image
	stage    MacStage
	form     MacForm
	notice   string
	progress client.Progress
	failure  string
	stop     context.CancelFunc
}

// OfferMacOS adds the items about macOS guests. It comes before Run.
func (t *Tray) OfferMacOS() {
	t.mac = &MacSetup{tray: t}
	t.update(func(s *state) { s.offersMacOS = true })
}

// macOS starts a sandbox if that is asked for and can be done, and otherwise opens the window.
func (t *Tray) macOS(ctx context.Context, verb Verb) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	var base *client.Image
	err := t.call(ctx, func(c *client.Client) error {
		list, err := c.Images(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(list.Images, func(i client.Image) bool { return i.Name == client.ImageMacOS }); i >= 0 {
			base = &list.Images[i]
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case verb == CreateMac && base != nil:
		return t.create(ctx, client.CreateRequest{Image: client.ImageMacOS})
	}
	t.mac.change(func(m *MacSetup) {
		if m.window == nil && m.stage != MacWorking {
			m.ctx, m.base, m.stage, m.failure = ctx, base, MacChoosing, ""
			m.form = MacForm{Source: m.options()[0].Source}
		}
		m.show()
	})
	return nil
}

func (m *MacSetup) change(change func(*MacSetup)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if change(m); m.window != nil {
		m.window.Draw(m.view())
	}
}

func (m *MacSetup) show() {
	if m.window == nil {
		m.window = m.tray.shell.MacSetupWindow(m)
	}
	m.window.Raise()
}

func (m *MacSetup) options() []MacOption {
	if m.base != nil && m.base.Outdated {
		return append([]MacOption{macUpdate}, macOptions...)
	}
	return macOptions
}

func (m *MacSetup) view() MacSetupView {
	v := MacSetupView{Stage: m.stage, Options: m.options(), Form: m.form, Cancel: "Cancel", CanConfirm: true, Failure: m.failure}
	switch m.stage {
	case MacChoosing:
		v.Title, v.Text, v.Confirm = "Where should macOS come from?", "It is set up once. Each sandbox is then a fresh copy.", "Continue"
		if m.base != nil {
			v.Text = "macOS " + oneLine(m.base.OSVersion) + " is set up. A new one takes its place for new sandboxes."
		}
		if i := slices.IndexFunc(v.Options, func(o MacOption) bool { return o.Source == m.form.Source }); i >= 0 {
			v.Asks = v.Options[i].Asks
		}
		v.CanConfirm = v.Asks == "" || strings.TrimSpace(m.form.Text) != ""
	case MacConsenting:
		v.Title, v.Text, v.Confirm, v.Cancel = "Before you go ahead", m.notice, "Accept and set up", "Back"
	case MacWorking:
		v.Title, v.Text, v.Progress = "Setting up macOS", "You can close this window. It comes back when you are needed.", m.progress
		if m.progress.Guide != nil {
			v.Title, v.Text = "macOS needs a few clicks from you", "This is needed only once for this image."
		}
	case MacDone:
		v.Title, v.Text = "macOS "+oneLine(m.base.OSVersion)+" is set up", "Each macOS sandbox is a fresh copy of it. Two can run at a time."
		v.Confirm, v.Cancel = "New macOS sandbox", "Close"
	}
	return v
}

// Fill takes what the form now says.
func (m *MacSetup) Fill(form MacForm) {
	m.change(func(m *MacSetup) {
		if m.stage == MacChoosing && form != m.form {
			m.form, m.failure = form, ""
		}
	})
}

// Confirm goes on from the stage that the person saw.
func (m *MacSetup) Confirm(seen MacStage) {
	m.change(func(m *MacSetup) {
		switch {
		case seen != m.stage || m.stage == MacWorking || !m.view().CanConfirm:
		case m.stage == MacDone:
			m.close()
			m.tray.Do(m.ctx, Command{Verb: CreateMac})
		default:
			var ctx context.Context
			ctx, m.stop = context.WithCancel(m.ctx)
			go m.work(ctx, m.form, m.stage == MacConsenting)
			m.stage, m.failure, m.progress = MacWorking, "", client.Progress{Step: "Getting ready"}
		}
	})
}

func (m *MacSetup) work(ctx context.Context, form MacForm, accept bool) {
	defer m.tray.begin(Command{Verb: SetUpMac})()
	var made *client.Image
	err := m.tray.call(ctx, func(c *client.Client) (err error) {
		switch text := strings.TrimSpace(form.Text); form.Source {
		case FromApple:
			made, err = c.PullImage(ctx, client.PullRequest{Reference: client.ImageMacOS, Accept: accept}, m.report)
		case FromRegistry:
			made, err = c.PullImage(ctx, client.PullRequest{Reference: text, Accept: accept}, m.report)
		case FromFile:
			made, err = c.ImportImage(ctx, client.ImportRequest{Name: client.ImageMacOS, Path: text, Accept: accept}, m.report)
		case FromBase:
			made, err = c.BuildImage(ctx, client.BuildRequest{Name: client.ImageMacOS, Accept: accept}, m.report)
		}
		return err
	})
	m.change(func(m *MacSetup) {
		defer m.stop()
		refusal, _ := errors.AsType[*client.Error](err)
		switch {
		case ctx.Err() != nil:
			m.stage = MacChoosing
			return
		case err == nil:
			m.stage, m.base = MacDone, made
		case refusal != nil && refusal.Code == client.CodeConsentNeeded:
			m.stage, m.notice = MacConsenting, refusal.Detail
		default:
			m.stage, m.failure = MacChoosing, failureNotice(err).Text
		}
		m.show()
	})
}

func (m *MacSetup) report(p client.Progress) {
	m.change(func(m *MacSetup) {
		if m.progress = p; p.Guide != nil {
			m.show()
		}
	})
}

// Cancel stops the work, takes a step back, or closes the window.
func (m *MacSetup) Cancel() {
	m.change(func(m *MacSetup) {
		switch m.stage {
		case MacWorking:
			m.stop()
		case MacConsenting:
			m.stage = MacChoosing
		default:
			m.close()
		}
	})
}

func (m *MacSetup) close() {
	if m.window != nil {
		m.window.Close()
		m.window = nil
	}
}

// Closed says that the person closed the window.
func (m *MacSetup) Closed() { m.change(func(m *MacSetup) { m.window = nil }) }
