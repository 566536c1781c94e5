package tray

import (
	"context"
	"strings"
	"time"

	"belljar/app/client"
)

const (
	// answerTimeout bounds the calls that the daemon answers at once.
	answerTimeout = 15 * time.Second
	// quitTimeout leaves time for persistent sandboxes to be saved or shut down.
	quitTimeout = 2 * time.Minute
)

// Do carries out a command in the background and shows its error, if any.
func (t *Tray) Do(ctx context.Context, command Command) {
	go func() {
		if title, err := t.do(ctx, command); err != nil && ctx.Err() == nil && !overtaken(err) {
			t.shell.Ask(failure(title, err))
		}
	}()
}

// overtaken reports that the sandbox was deleted meanwhile, as the menu shows.
func overtaken(err error) bool {
	return client.IsCode(err, client.CodeCancelled) || client.IsCode(err, client.CodeNotFound)
}

func (t *Tray) do(ctx context.Context, command Command) (failureTitle string, err error) {
	switch command.Verb {
	case ShowMain:
		t.showMain(ctx, "")
	case ShowSettings:
		t.showMain(ctx, ProfilesTopic)
	case GetStarted:
		t.Welcome(ctx)
	case WatchDemo:
		t.Demo(ctx)
	case Report:
		t.ReportProblem(ctx)
	case Rebuild:
		return "The desktop was not rebuilt", t.rebuildDesktop(ctx)
	case StopAgents:
		return "Stopping the agents ran into a problem", t.perform(ctx, command, func(c *client.Client) error { return c.StopAgents(ctx) })
	case ReleaseAgents:
		return "Not all agents can work again", t.perform(ctx, command, func(c *client.Client) error { return c.ReleaseAgents(ctx) })
	case TakeOver:
		return "The sandbox was not taken over", t.takeOver(ctx, command)
	case HandBack:
		return "The sandbox was not handed back", t.perform(ctx, command, func(c *client.Client) error { return c.HandBack(ctx, command.Sandbox) })
	case Start:
		return "Belljar could not start", t.start(ctx)
	case Create:
		return "No sandbox was made", t.create(ctx, client.CreateRequest{})
	case CreateWith, Share:
		return "The window could not be opened", t.setUp(ctx, command)
	case ConnectAgent:
		return "The window could not be opened", t.connectAgent(ctx)
	case ReviewChanges:
		t.review(ctx, command)
	case RunTask:
		return "The window could not be opened", t.newTask(ctx)
	case Forget:
		return "The sign-ins were not forgotten", t.forget(ctx, command)
	case ShowRequests:
		t.approvals.raise()
	case ShowAlerts:
		t.alerts.raise()
	case Timeline:
		return "The viewer could not be opened", t.view(ctx, command.Sandbox, "?show=timeline")
	case View:
		return "The viewer could not be opened", t.view(ctx, command.Sandbox, "")
	case Suspend:
		return "The sandbox was not suspended", t.change(ctx, command, (*client.Client).Suspend)
	case Resume:
		return "The sandbox was not resumed", t.change(ctx, command, (*client.Client).Resume)
	case Checkpoint:
		return "No checkpoint was taken", t.checkpoint(ctx, command)
	case RollBack:
		return "The sandbox was not rolled back", t.rollBack(ctx, command)
	case Delete:
		return "The sandbox was not deleted", t.delete(ctx, command)
	case SetUpMac, CreateMac:
		return "That did not work", t.macOS(ctx, command.Verb)
	case SetUpHost:
		t.ResumeSetup(ctx, firstRuntime)
	case Remove:
		t.remove(ctx)
	case Quit:
		t.Quit(ctx)
	}
	return "", nil
}

func (t *Tray) start(ctx context.Context) error {
	defer t.begin(Command{Verb: Start})()
	c, err := t.connect(ctx, true)
	if err != nil {
		return err
	}
	c.Close()
	// Run has yet to catch up, and the icon should not flash trouble meanwhile.
	t.update(func(s *state) { s.connected = true })
	signal(t.wake)
	return nil
}

func (t *Tray) create(ctx context.Context, req client.CreateRequest) error {
	done := t.begin(Command{Verb: Create})
	sandbox, err := t.createSandbox(ctx, req)
	done()
	if err == nil {
		t.Do(ctx, Command{View, sandbox.ID})
		if len(sandbox.Folders) > 0 {
			go t.reportLeftOut(ctx, sandbox.ID)
		}
	}
	return err
}

func (t *Tray) createSandbox(ctx context.Context, req client.CreateRequest) (sandbox *client.Sandbox, err error) {
	if err := t.start(ctx); err != nil {
		return nil, err
	}
	err = t.call(ctx, func(c *client.Client) error {
		// A person who walks away should find their desktop again.
		req.OnExpire = "suspend"
		sandbox, err = c.CreateAsync(ctx, req)
		return err
	})
	return sandbox, err
}

// view adds a query to the link.
func (t *Tray) view(ctx context.Context, id, query string) error {
	return t.call(ctx, func(c *client.Client) error {
		link, err := c.ViewerLink(ctx, id, client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true, Owner: true})
		if err != nil {
			return err
		}
		if url := strings.Replace(link.URL, "#", query+"#", 1); t.shell.Open(url) != nil {
			t.shell.Ask(Dialog{
				Title: "No browser could be opened",
				Text:  "Copy the viewer's link and paste it into a browser. Choose a default browser in your desktop's settings to skip this step.",
				Link:  url,
			})
		}
		return nil
	})
}

type transition func(*client.Client, context.Context, string) (*client.Sandbox, error)

func (t *Tray) change(ctx context.Context, command Command, to transition) error {
	return t.perform(ctx, command, func(c *client.Client) error {
		_, err := to(c, ctx, command.Sandbox)
		return err
	})
}

// perform shows the command as under way during the call.
func (t *Tray) perform(ctx context.Context, command Command, use func(*client.Client) error) error {
	defer t.begin(command)()
	return t.call(ctx, use)
}

func (t *Tray) takeOver(ctx context.Context, command Command) error {
	err := t.perform(ctx, command, func(c *client.Client) error { return c.TakeOver(ctx, command.Sandbox) })
	if err == nil {
		t.Do(ctx, Command{View, command.Sandbox})
	}
	return err
}

func (t *Tray) delete(ctx context.Context, command Command) error {
	return t.call(ctx, func(c *client.Client) error {
		sandbox, err := c.Get(ctx, command.Sandbox)
		if err != nil {
			return err
		}
		if !t.confirm(command, deleteQuestion(*sandbox)) {
			return nil
		}
		defer t.begin(command)()
		return c.Delete(ctx, sandbox.ID)
	})
}

// call connects anew each time, since the daemon may have moved to another port.
func (t *Tray) call(ctx context.Context, use func(*client.Client) error) error {
	c, err := t.connect(ctx, false)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

// begin shows the command as under way until done is called.
func (t *Tray) begin(command Command) (done func()) {
	t.update(func(s *state) { s.pending[command] = true })
	return func() { t.update(func(s *state) { delete(s.pending, command) }) }
}

// claimWindow makes window the command's own. If it has one already, that is raised instead.
func (t *Tray) claimWindow(command Command, window interface{ Raise() }) bool {
	open, taken := t.windows.LoadOrStore(command, window)
	if taken {
		open.(interface{ Raise() }).Raise()
	}
	return !taken
}

// confirm asks, unless the command's question is on screen already.
func (t *Tray) confirm(command Command, question Dialog) bool {
	if _, open := t.asking.LoadOrStore(command, true); open {
		return false
	}
	defer t.asking.Delete(command)
	return t.shell.Ask(question)
}
