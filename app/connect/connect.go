// Package connect registers Belljar with MCP clients, in their own settings files.
package connect

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

// Registrar connects the clients of one user to one home.
type Registrar struct {
	Machine Machine
	Home    home.Home
	// Images is the image store, if it is not the home's own.
	Images string
	// Program is the absolute path of belljar.
	Program string
	Owner   *client.Client
}

// entry names the home, as a client hands on few variables, if any.
func (r Registrar) entry(c mcpClient) (entry table) {
	if c.typed {
		entry = table{{"type", "stdio"}}
	}
	env := table{{"BELLJAR_HOME", r.Home.Dir()}}
	if r.Images != "" {
		env = append(env, field{"BELLJAR_IMAGES", r.Images})
	}
	return append(entry, field{"command", r.Program}, field{"args", []any{"mcp", "--client", c.name}}, field{"env", env})
}

// List says how each client stands.
func (r Registrar) List(ctx context.Context) (*client.ConnectionList, error) {
	list := &client.ConnectionList{}
	for _, c := range clients {
		connection, err := r.describe(ctx, c, &client.Connection{})
		if err != nil {
			return nil, err
		}
		list.Clients = append(list.Clients, *connection)
	}
	return list, nil
}

// describe fills in all but what was done.
func (r Registrar) describe(ctx context.Context, c mcpClient, d *client.Connection) (*client.Connection, error) {
	token, ours, err := r.token(ctx, c)
	d.Name, d.Title, d.Files, d.Connected = c.name, c.title, c.files(r.Machine), ours
	if ours {
		d.Profile = token.Profile
	}
	for _, path := range d.Files {
		var settings tree
		if f, err := readConfig(path); err == nil {
			settings, _ = c.format.decode(f.text) // Then the client cannot read it either.
		}
		d.Connected = d.Connected && lookUp(settings, c.servers, serverName) != nil
	}
	return d, err
}

// Add registers Belljar with a client. With no profile, a client that has one keeps it.
func (r Registrar) Add(ctx context.Context, name, profile string) (*client.Connection, error) {
	c, unlock, err := r.begin(name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	edit := func(_, text string) (string, error) { return c.register(text, r.entry(c)) }
	if _, err := r.plan(c, edit); err != nil {
		return nil, err
	}
	fresh, err := r.grant(ctx, c, profile)
	if err != nil {
		return nil, err
	}
	done := &client.Connection{Warning: client.ShellWarning}
	if err := r.editFiles(c, edit, done); err != nil {
		if fresh && !done.Changed {
			_, undone := r.revoke(ctx, c)
			err = errors.Join(err, undone)
		}
		return nil, err
	}
	return r.describe(ctx, c, done)
}

// Remove undoes Add. The token is revoked even if the file cannot be changed.
func (r Registrar) Remove(ctx context.Context, name string) (*client.Connection, error) {
	c, unlock, err := r.begin(name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	done := &client.Connection{}
	if done.Revoked, err = r.revoke(ctx, c); err != nil {
		return nil, err
	}
	err = r.editFiles(c, func(path, text string) (string, error) {
		original, _ := home.ReadText(path + backupSuffix) // A file that Add made has none.
		return c.unregister(text, original)
	}, done)
	if err != nil && done.Revoked {
		f := fault.From(err)
		err = fault.New(f.Code, "The token of %s is revoked, but %s", c.title, f.Detail).WithHint("%s", f.Hint)
	}
	if err != nil {
		return nil, err
	}
	return r.describe(ctx, c, done)
}

func (r Registrar) begin(name string) (c mcpClient, unlock func(), err error) {
	if c, err = find(name); err != nil {
		return c, nil, err
	}
	if err := os.MkdirAll(r.Home.Clients(), 0o700); err != nil {
		return c, nil, err
	}
	lock := flock.New(filepath.Join(r.Home.Clients(), "lock"))
	return c, func() { _ = lock.Close() }, lock.Lock()
}

type editor func(path, text string) (string, error)

func (r Registrar) plan(c mcpClient, edit editor) (changes []*change, err error) {
	for _, path := range c.files(r.Machine) {
		planned, err := planChange(path, func(text string) (string, error) { return edit(path, text) })
		if err != nil {
			return nil, err
		}
		if planned != nil {
			changes = append(changes, planned)
		}
	}
	return changes, nil
}

// editFiles writes to none of a client's files unless it can make sense of them all.
func (r Registrar) editFiles(c mcpClient, edit editor, done *client.Connection) error {
	changes, err := r.plan(c, edit)
	for _, planned := range changes {
		backup, err := planned.apply()
		if err != nil {
			return err
		}
		if done.Changed = true; backup != "" {
			done.Backups = append(done.Backups, backup)
		}
	}
	return err
}
