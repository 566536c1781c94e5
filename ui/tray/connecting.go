package tray

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
)

// ConnectView is what the window shows that connects an MCP client.
type ConnectView struct {
	// Clients are their titles.
	Clients  []string
	Profiles []ProfileOption
	// Client and Profile are the places of the chosen ones.
	Client, Profile int
	// Status says how the chosen client stands.
	Status                    string
	Warnings                  []string
	CanConnect, CanDisconnect bool
	Outcome                   Notice
}

// shellWarning is client.ShellWarning for somebody who has no terminal.
const shellWarning = "Belljar confines only what happens in a sandbox. If this app can also run commands or open files on your computer, " +
	"its agent can get around Belljar. Turn those tools off in the app if the sandbox is to be its only way to act."

// Connecting is the model of that window.
type Connecting struct {
	tray     *Tray
	ctx      context.Context
	window   Window[ConnectView]
	profiles []client.Profile

	mu              sync.Mutex
	clients         []client.Connection
	client, profile int
	busy            bool
	outcome         Notice
}

func (t *Tray) connectAgent(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	c := &Connecting{tray: t, ctx: ctx}
	err := t.call(ctx, func(daemon *client.Client) error {
		list, err := daemon.Profiles(ctx)
		if err == nil {
			c.profiles = list.Profiles
		}
		return err
	})
	if err != nil {
		return err
	}
	list, err := client.Connections(ctx)
	if err != nil {
		return err
	}
	c.clients = list.Clients
	if c.window = t.shell.ConnectWindow(c); t.claimWindow(Command{Verb: ConnectAgent}, c.window) {
		c.ChooseClient(0)
	}
	return nil
}

func (c *Connecting) change(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.window.Draw(c.view())
}

func (c *Connecting) view() ConnectView {
	chosen := c.clients[c.client]
	view := ConnectView{
		Client: c.client, Profile: c.profile, Outcome: c.outcome, CanConnect: !c.busy, CanDisconnect: !c.busy && chosen.Connected,
		Status:   "Not connected. Belljar would be added to " + visible(strings.Join(chosen.Files, " and ")),
		Warnings: []string{shellWarning},
	}
	if chosen.Connected {
		view.Status = "Connected, in " + visible(strings.Join(chosen.Files, " and "))
	}
	for _, each := range c.clients {
		view.Clients = append(view.Clients, each.Title)
	}
	for _, p := range c.profiles {
		view.Profiles = append(view.Profiles, ProfileOption{p.Name, describeProfile(p)})
	}
	for _, warning := range c.profiles[c.profile].Warnings {
		view.Warnings = append(view.Warnings, plainly(warning))
	}
	return view
}

// ChooseClient also chooses the profile that the client has.
func (c *Connecting) ChooseClient(i int) {
	c.change(func() {
		name := cmp.Or(c.clients[i].Profile, client.ProfileAsk)
		c.client, c.outcome = i, Notice{}
		c.profile = max(slices.IndexFunc(c.profiles, func(p client.Profile) bool { return p.Name == name }), 0)
	})
}

// ChooseProfile takes a place in the view's Profiles.
func (c *Connecting) ChooseProfile(i int) { c.change(func() { c.profile, c.outcome = i, Notice{} }) }

// Connect registers Belljar with the chosen client.
func (c *Connecting) Connect() {
	c.begin("connected", func(name, profile string) (*client.Connection, error) {
		return client.AddConnection(c.ctx, name, profile)
	})
}

// Disconnect undoes that.
func (c *Connecting) Disconnect() {
	c.begin("disconnected", func(name, _ string) (*client.Connection, error) { return client.RemoveConnection(c.ctx, name) })
}

func (c *Connecting) begin(state string, do func(name, profile string) (*client.Connection, error)) {
	c.change(func() {
		if c.busy {
			return
		}
		c.busy, c.outcome = true, Notice{}
		go func(i int, name, profile string) {
			done, err := do(name, profile)
			c.change(func() {
				if c.busy = false; err != nil {
					c.outcome = failureNotice(err)
					return
				}
				c.clients[i], c.outcome = *done, Notice{Text: done.Title + " is " + state + "."}
				if done.Changed {
					c.outcome.Text += " Restart it, so that it notices."
				}
			})
		}(c.client, c.clients[c.client].Name, c.profiles[c.profile].Name)
	})
}

// Closed says that the person closed the window.
func (c *Connecting) Closed() { c.tray.windows.CompareAndDelete(Command{Verb: ConnectAgent}, c.window) }
