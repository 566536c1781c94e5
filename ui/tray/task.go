package tray

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
)

// TaskView is what the window shows that starts the built-in agent.
type TaskView struct {
	// Places and Vendors are the choices, which a TaskForm counts from 0.
	Places, Vendors []string
	Form            TaskForm
	// Key is the chosen vendor's. Its Model and BaseURL apply where the form has none.
	Key      client.ModelKey
	Warning  string
	CanStart bool
	Failure  string
}

// TaskForm is what the person has filled in.
type TaskForm struct {
	Place, Vendor               int
	Prompt, Key, Model, BaseURL string
}

// place is a sandbox, or else the profile of a new one.
type place struct {
	label, sandbox, profile string
	warnings                []string
}

var vendorLabels = map[client.Vendor]string{client.VendorAnthropic: "Anthropic", client.VendorOpenAI: "OpenAI", client.VendorGemini: "Gemini"}

// NewTask is the model of that window.
type NewTask struct {
	tray   *Tray
	ctx    context.Context
	window Window[TaskView]
	places []place

	mu      sync.Mutex
	keys    []client.ModelKey
	form    TaskForm
	busy    bool
	failure string
}

func (t *Tray) newTask(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	n := &NewTask{tray: t, ctx: ctx}
	if err := t.call(ctx, n.load); err != nil {
		return err
	}
	if n.window = t.shell.TaskWindow(n); t.claimWindow(Command{Verb: RunTask}, n.window) {
		n.change(func() {})
	}
	return nil
}

func (n *NewTask) load(c *client.Client) error {
	keys, keysErr := c.ModelKeys(n.ctx)
	profiles, profilesErr := c.Profiles(n.ctx)
	sandboxes, err := c.List(n.ctx)
	if err := errors.Join(keysErr, profilesErr, err); err != nil {
		return err
	}
	n.keys = keys.Keys
	n.form.Vendor = max(0, slices.IndexFunc(n.keys, func(k client.ModelKey) bool { return k.Default }))
	for _, p := range profiles.Profiles {
		if p.Name == client.ProfileAsk {
			n.form.Place = len(n.places)
		}
		n.places = append(n.places, place{label: "A new sandbox with the profile " + oneLine(p.Name), profile: p.Name, warnings: p.Warnings})
	}
	for _, s := range sandboxes.Sandboxes {
		if active(s) {
			n.places = append(n.places, place{label: "The sandbox " + oneLine(s.Title()), sandbox: s.ID, warnings: s.Warnings})
		}
	}
	return nil
}

func (n *NewTask) change(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	view := TaskView{Form: n.form, Key: n.keys[n.form.Vendor], Failure: n.failure, Warning: clip(oneLine(strings.Join(n.places[n.form.Place].warnings, " ")))}
	view.CanStart = !n.busy && strings.TrimSpace(n.form.Prompt) != "" && (view.Key.Stored || strings.TrimSpace(n.form.Key) != "")
	for _, p := range n.places {
		view.Places = append(view.Places, p.label)
	}
	for _, key := range n.keys {
		view.Vendors = append(view.Vendors, vendorLabels[key.Vendor])
	}
	n.window.Draw(view)
}

// Fill takes the form as it is now.
func (n *NewTask) Fill(form TaskForm) { n.change(func() { n.form, n.failure = form, "" }) }

// Closed is called when the person closes the window.
func (n *NewTask) Closed() { n.tray.windows.Delete(Command{Verb: RunTask}) }

// submit does one thing at a time, and leaves the form as it is if that fails.
func (n *NewTask) submit(work func(*client.Client, TaskForm, client.Vendor) error) {
	n.change(func() {
		if n.busy {
			return
		}
		n.busy = true
		form, vendor := n.form, n.keys[n.form.Vendor].Vendor
		go func() {
			var keys *client.ModelKeyList
			err := n.tray.call(n.ctx, func(c *client.Client) error {
				err := work(c, form, vendor)
				keys, _ = c.ModelKeys(n.ctx) // Failing that, the old list stands.
				return err
			})
			n.change(func() {
				if n.busy = false; err != nil {
					n.failure = failureNotice(err).Text
				}
				if keys != nil {
					n.keys = keys.Keys
				}
			})
		}()
	})
}

// RemoveKey removes the chosen vendor's key.
func (n *NewTask) RemoveKey() {
	n.submit(func(c *client.Client, _ TaskForm, vendor client.Vendor) error { return c.DeleteModelKey(n.ctx, vendor) })
}

// Start stores a key that was typed, starts the task and opens the viewer, which shows its steps.
func (n *NewTask) Start() {
	n.submit(func(c *client.Client, form TaskForm, vendor client.Vendor) error {
		if strings.TrimSpace(form.Key) != "" {
			if _, err := c.SetModelKey(n.ctx, vendor, form.Key); err != nil {
				return err
			}
		}
		where := n.places[form.Place]
		if where.profile != "" {
			made, err := n.tray.createSandbox(n.ctx, client.CreateRequest{Profile: where.profile})
			if err != nil {
				return err
			}
			where.sandbox = made.ID
		}
		task, err := c.StartTask(n.ctx, where.sandbox, client.TaskRequest{Prompt: form.Prompt, Vendor: vendor, Model: form.Model, BaseURL: form.BaseURL})
		if err != nil {
			if where.profile != "" {
				_ = c.Delete(n.ctx, where.sandbox) // If it stays, the menu shows it.
			}
			return err
		}
		n.window.Close()
		n.Closed()
		n.tray.Do(n.ctx, Command{View, task.Sandbox})
		go n.tray.announceEnd(n.ctx, task)
		return nil
	})
}

// announceEnd keeps the model's words, which may be a page's, out of the notification.
func (t *Tray) announceEnd(ctx context.Context, task *client.Task) {
	err := t.call(ctx, func(c *client.Client) (err error) {
		task, err = c.FollowTask(ctx, task.Sandbox, task.ID, func(*client.Task) {})
		return err
	})
	switch {
	case err != nil, task.State == client.TaskStopped:
	case task.State == client.TaskDone:
		t.shell.Notify("The task is done", "The sandbox's viewer has the agent's answer.")
	default:
		t.shell.Notify("The task did not finish", "The sandbox's viewer says why.")
	}
}
