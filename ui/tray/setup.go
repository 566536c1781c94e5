package tray

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
)

// SetupView is what the window shows that starts a sandbox with a profile and a
// folder, or gives a folder to one that runs.
type SetupView struct {
	Title string
	// Systems and Profiles are empty for a sandbox that runs.
	Systems  []string
	Profiles []ProfileOption
	Form     SetupForm
	Warnings []string
	// Confirm labels the button that goes ahead.
	Confirm    string
	CanConfirm bool
	Failure    string
}

// ProfileOption is a profile, and what it means in plain words.
type ProfileOption struct{ Name, Label string }

// SetupForm is what the person has filled in.
type SetupForm struct {
	// System is a place in the view's Systems.
	System          int
	Profile, Folder string
	ReadOnly        bool
	// Keep makes a new sandbox persistent, whatever the settings say.
	Keep bool
}

// Setup is the model of that window.
type Setup struct {
	tray    *Tray
	ctx     context.Context
	command Command
	window  Window[SetupView]
	// Either sandbox or profiles is set.
	sandbox  *client.Sandbox
	profiles []client.Profile
	systems  []system

	mu      sync.Mutex
	form    SetupForm
	busy    bool
	failure string
	picker  *Picker
}

func (t *Tray) setUp(ctx context.Context, command Command) error {
	if command.Verb == CreateWith {
		if err := t.start(ctx); err != nil {
			return err
		}
	}
	s := &Setup{tray: t, ctx: ctx, command: command, form: SetupForm{Profile: client.ProfileAsk}}
	err := t.call(ctx, func(c *client.Client) (err error) {
		if command.Verb == Share {
			s.sandbox, err = c.Get(ctx, command.Sandbox)
			return err
		}
		list, err := c.Profiles(ctx)
		if err == nil {
			s.profiles, s.systems = list.Profiles, t.listSystems(ctx, c)
		}
		return err
	})
	if err != nil {
		return err
	}
	if s.window = t.shell.SetupWindow(s); t.claimWindow(command, s.window) {
		s.change(func() {})
	}
	return nil
}

func (s *Setup) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.window.Draw(s.view())
}

func (s *Setup) view() SetupView {
	view := SetupView{Title: "New sandbox", Confirm: "Start", Form: s.form, CanConfirm: !s.busy, Failure: s.failure}
	folder := strings.TrimSpace(s.form.Folder) != ""
	if s.sandbox != nil {
		view.Title, view.Confirm, view.CanConfirm = "Share a folder with "+oneLine(s.sandbox.Name), "Share", folder && !s.busy
		if reachesAnySite(s.sandbox.Network) {
			view.Warnings = []string{folderWarning}
		}
		return view
	}
	for _, each := range s.systems {
		view.Systems = append(view.Systems, each.label)
	}
	for _, p := range s.profiles {
		view.Profiles = append(view.Profiles, ProfileOption{p.Name, describeProfile(p)})
	}
	profile := s.profile(s.form.Profile)
	for _, warning := range profile.Warnings {
		view.Warnings = append(view.Warnings, plainly(warning))
	}
	if folder && len(profile.Folders) == 0 && reachesAnySite(profile.Network) {
		view.Warnings = append(view.Warnings, folderWarning+" The profile “ask” is safer.")
	}
	return view
}

func (s *Setup) profile(name string) client.Profile {
	if i := slices.IndexFunc(s.profiles, func(p client.Profile) bool { return p.Name == name }); i >= 0 {
		return s.profiles[i]
	}
	return client.Profile{}
}

// describeProfile goes by what it holds, since the owner may change a built-in one.
func describeProfile(p client.Profile) string {
	parts := []string{describeReach(p.Network)}
	if n := len(p.Secrets); n > 0 {
		parts = append(parts, count(n, "secret", "secrets"))
	}
	if n := len(p.Folders); n > 0 {
		parts = append(parts, count(n, "folder", "folders"))
	}
	return oneLine(p.Name) + " – " + strings.Join(parts, "; ")
}

// Fill takes what the form now says.
func (s *Setup) Fill(form SetupForm) { s.change(func() { s.form, s.failure = form, "" }) }

// ChooseFolder opens the picker or raises it, and calls chosen from another goroutine unless that is cancelled.
func (s *Setup) ChooseFolder(chosen func(path string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.picker != nil && s.picker.ctx.Err() == nil {
		s.picker.window.Raise()
		return
	}
	picker := s.tray.newPicker(s.ctx, "Choose the folder to share")
	s.picker = picker
	go func() {
		if path, picked := picker.pick(); picked {
			chosen(path)
		}
	}()
}

// Confirm goes ahead. If that fails, the window stays and says why.
func (s *Setup) Confirm() {
	s.change(func() {
		if s.view().CanConfirm {
			s.busy, s.failure = true, ""
			go s.confirm(s.form)
		}
	})
}

func (s *Setup) confirm(form SetupForm) {
	folder := client.Folder{Path: strings.TrimSpace(form.Folder), ReadOnly: form.ReadOnly}
	var shared *client.SharedFolder
	var err error
	switch {
	case s.sandbox != nil:
		shared, err = s.tray.share(s.ctx, s.sandbox.ID, folder)
	case s.systems[form.System].unready:
		err = s.tray.macOS(s.ctx, SetUpMac)
	default:
		err = s.tray.create(s.ctx, s.request(form, folder))
	}
	if open, _ := s.tray.windows.Load(s.command); err != nil && open != s.window && !errors.Is(err, context.Canceled) {
		s.tray.shell.Ask(failure("That did not work", err))
	}
	if err != nil {
		s.change(func() {
			if s.busy = false; !errors.Is(err, context.Canceled) {
				s.failure = failureNotice(err).Text
			}
		})
		return
	}
	s.window.Close()
	s.Closed()
	if shared != nil {
		s.tray.shell.Ask(sharedReport(*shared))
	}
}

func (s *Setup) request(form SetupForm, folder client.Folder) client.CreateRequest {
	req := client.CreateRequest{Profile: form.Profile, Image: s.systems[form.System].image, On: s.systems[form.System].on}
	if folder.Path != "" {
		req.Folders = append(slices.Clone(s.profile(form.Profile).Folders), folder)
	}
	if form.Keep {
		req.Persistent = new(true)
	}
	return req
}

// Closed says that the person closed the window.
func (s *Setup) Closed() {
	s.tray.windows.CompareAndDelete(s.command, s.window)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.picker != nil {
		s.picker.end()
	}
}
