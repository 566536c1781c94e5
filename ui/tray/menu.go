package tray

import (
	"fmt"
	"slices"

	"belljar/app/client"
)

// Mood is what the icon shows.
type Mood string

// The moods.
const (
	Idle    Mood = "idle"    // nothing runs
	Busy    Mood = "busy"    // a sandbox runs, or something is under way
	Trouble Mood = "trouble" // the menu says what is wrong, or what waits for the person
)

// Verb is something that the person can ask for.
type Verb string

// The verbs.
const (
	Start   Verb = "start"
	Create  Verb = "create"
	View    Verb = "view"
	Suspend Verb = "suspend"
	Resume  Verb = "resume"
	Delete  Verb = "delete"
	Quit    Verb = "quit"
	Remove  Verb = "remove" // Belljar itself

	ShowMain      Verb = "main"
	CreateWith    Verb = "create-with" // a profile and a folder
	Share         Verb = "share"
	ReviewChanges Verb = "review"
	Timeline      Verb = "timeline"
	ShowRequests  Verb = "requests"
	ShowAlerts    Verb = "alerts"
	ConnectAgent  Verb = "connect"
	SetUpHost     Verb = "set-up-host"
	SetUpMac      Verb = "set-up-macos"
	CreateMac     Verb = "create-macos"
	RunTask       Verb = "run-task"
	Checkpoint    Verb = "checkpoint"
	RollBack      Verb = "roll-back"
	TakeOver      Verb = "take-over"
	HandBack      Verb = "hand-back"
	StopAgents    Verb = "stop-agents"
	ReleaseAgents Verb = "release-agents"
	ShowSettings  Verb = "settings"
	Rebuild       Verb = "rebuild"
	GetStarted    Verb = "get-started"
	WatchDemo     Verb = "demo"
	Report        Verb = "report"
	Forget        Verb = "forget" // its Sandbox is a profile's name
)

// Command is a verb, and the ID of the sandbox if it applies to one.
type Command struct {
	Verb    Verb
	Sandbox string
}

// Item is a line of the menu. With no command it is greyed out. With no label it
// is a separator, which a tray cannot take away again: so it may stand only among
// the first lines, which never come or go.
//
// There are no submenus. Fyne's tray answers a panel's questions out of order,
// and GTK panels then often draw a submenu empty.
type Item struct {
	Label   string
	Command Command
	// Sandbox is the ID of the sandbox that the line is about, if any.
	Sandbox  string
	Indented bool
}

// Menu is all that the tray shows.
type Menu struct {
	Mood  Mood
	Items []Item
}

// state is all that the tray knows.
type state struct {
	connected bool
	sandboxes []client.Sandbox
	// problems are the daemon's warnings, or why it cannot be reached.
	problems []string
	// past are the deleted sandboxes whose changes wait for review.
	past        []client.PastSandbox
	pastProblem string
	// remembering are the profiles that keep a browser's data.
	remembering []string
	// checkpointed are the IDs of the sandboxes that have a checkpoint.
	checkpointed []string
	// requests and alerts count what their windows would list.
	requests, alerts int
	// pending holds the commands that are under way.
	pending     map[Command]bool
	offersSetup bool
	offersMacOS bool
	// standsIn is set while the desktop has no tray.
	standsIn bool
	// rebuild is set while the desktop image is being made anew.
	rebuild *rebuild
}

func (s *state) starting() bool { return s.pending[Command{Verb: Start}] }

func (s *state) menu() Menu {
	items := []Item{
		{Label: "Open Belljar", Command: Command{Verb: ShowMain}}, s.unlessPending("New sandbox", Command{Verb: Create}),
		{Label: "New sandbox with options…", Command: Command{Verb: CreateWith}}, {Label: "Run a task…", Command: Command{Verb: RunTask}},
		{Label: "Connect an AI app…", Command: Command{Verb: ConnectAgent}}, s.stopItem(), {},
	}
	if s.agentsStopped() {
		items = append(items, s.releaseItem())
	}
	if s.requests > 0 {
		items = append(items, Item{Label: fmt.Sprintf("Requests waiting for you (%d)…", s.requests), Command: Command{Verb: ShowRequests}})
	}
	if s.alerts > 0 {
		items = append(items, Item{Label: fmt.Sprintf("Alerts (%d)…", s.alerts), Command: Command{Verb: ShowAlerts}})
	}
	items = append(items, s.summary()...)
	for _, problem := range s.problems {
		items = append(items, notes(plainly(problem))...)
	}
	for _, sandbox := range s.sandboxes {
		items = append(items, s.sandboxItems(sandbox)...)
	}
	items = append(items, s.pastItems()...)
	items = append(items, s.forgetItems()...)
	if s.offersMacOS {
		items = append(items, Item{Label: "New macOS sandbox", Command: Command{Verb: CreateMac}})
	}
	items = append(items, s.setupItems()...)
	items = append(items, Item{Label: "Settings…", Command: Command{Verb: ShowSettings}}, Item{Label: "Watch the demo", Command: Command{Verb: WatchDemo}},
		Item{Label: "Report a problem…", Command: Command{Verb: Report}}, s.unlessPending("Quit", Command{Verb: Quit}))
	return Menu{Mood: s.mood(), Items: items}
}

func (s *state) agentsStopped() bool { return slices.Contains(s.problems, client.AgentsStopped) }

// stopItem never turns into its opposite, or a second click would undo the first.
func (s *state) stopItem() Item {
	const label = "Stop all agents"
	if !s.connected || s.agentsStopped() {
		return Item{Label: label}
	}
	return s.unlessPending(label, Command{Verb: StopAgents})
}

func (s *state) releaseItem() Item {
	return s.unlessPending("Let agents work again", Command{Verb: ReleaseAgents})
}

func (s *state) setupItems() (items []Item) {
	if s.offersMacOS {
		items = append(items, Item{Label: "Set up macOS…", Command: Command{Verb: SetUpMac}})
	}
	if s.offersSetup {
		items = append(items, s.unlessPending("Set up Windows…", Command{Verb: SetUpHost}))
	}
	return items
}

func (s *state) pastItems() (items []Item) {
	const most = 8
	items = notes(s.pastProblem)
	for _, past := range s.past[:min(most, len(s.past))] {
		label := "Review changes from " + oneLine(past.Name) + " (deleted)…"
		items = append(items, Item{Label: label, Command: Command{ReviewChanges, past.ID}, Sandbox: past.ID})
	}
	if more := len(s.past) - most; more > 0 {
		items = append(items, notes(count(more, "older review follows", "older reviews follow")+" once these are done")...)
	}
	return items
}

func (s *state) nameOf(id string) string {
	if i := slices.IndexFunc(s.sandboxes, func(s client.Sandbox) bool { return s.ID == id }); i >= 0 {
		return s.sandboxes[i].Title()
	}
	if i := slices.IndexFunc(s.past, func(s client.PastSandbox) bool { return s.ID == id }); i >= 0 {
		return s.past[i].Name + " (deleted)"
	}
	return id
}

func (s *state) summary() []Item {
	switch {
	case s.connected && len(s.sandboxes) == 0:
		return notes("No sandboxes")
	case s.connected:
		return nil
	case s.starting():
		return notes("Starting Belljar…")
	}
	return append(notes("Belljar is not running"), Item{Label: "Start Belljar", Command: Command{Verb: Start}})
}

func (s *state) mood() Mood {
	switch {
	case !s.connected && s.starting():
		return Busy
	case !s.connected, len(s.problems) > 0, s.requests > 0, s.alerts > 0, slices.ContainsFunc(s.sandboxes, failed):
		return Trouble
	case len(s.pending) > 0, slices.ContainsFunc(s.sandboxes, active):
		return Busy
	}
	return Idle
}

func failed(s client.Sandbox) bool { return s.Phase == client.Stopped && s.Failed }
func active(s client.Sandbox) bool { return s.Phase != client.Stopped && !s.Suspended }

func (s *state) sandboxItems(sandbox client.Sandbox) []Item {
	actions := s.actions(sandbox)
	items := []Item{{Label: s.heading(sandbox), Command: actions[0].Command}}
	items = append(items, notes(plainly(sandbox.StopReason))...)
	items = append(items, notes(plainly(sandbox.Notice))...)
	for _, warning := range sandbox.Warnings {
		items = append(items, notes("Warning: "+plainly(warning))...)
	}
	items = append(items, actions...)
	for i := range items {
		items[i].Sandbox, items[i].Indented = sandbox.ID, i > 0
	}
	return items
}

const shareLabel, rollBackLabel = "Share a folder…", "Roll back…"

// actions keep their places when they are greyed out, so that Delete does not move under the pointer.
func (s *state) actions(sandbox client.Sandbox) []Item {
	action := func(label string, verb Verb, possible bool) Item {
		if !possible || s.pending[Command{Delete, sandbox.ID}] {
			return Item{Label: label}
		}
		return s.unlessPending(label, Command{verb, sandbox.ID})
	}
	runs, settled := sandbox.Phase == client.Ready && !sandbox.Suspended, sandbox.Phase == client.Ready || sandbox.Phase == client.Stopped
	drive, rest := action("Take over", TakeOver, runs), action("Suspend", Suspend, runs)
	if sandbox.TakenOver {
		drive = action("Hand back", HandBack, !s.agentsStopped())
	}
	if !active(sandbox) {
		rest = action("Resume", Resume, true)
	}
	return []Item{
		action("View", View, true), drive, action(shareLabel, Share, runs && !client.IsRemote(sandbox.Location)), action("Review changes…", ReviewChanges, true),
		action("Checkpoint", Checkpoint, settled), action(rollBackLabel, RollBack, settled && slices.Contains(s.checkpointed, sandbox.ID)),
		rest, action("Delete…", Delete, true),
	}
}

func (s *state) heading(sandbox client.Sandbox) string {
	label := oneLine(sandbox.Title()) + " – " + s.condition(sandbox)
	if emulated(sandbox) {
		label += ", not hardware-isolated"
	}
	return label
}

// condition is a few words; the viewer shows progress.
func (s *state) condition(sandbox client.Sandbox) string {
	switch {
	case s.pending[Command{Delete, sandbox.ID}]:
		return "deleting"
	case failed(sandbox):
		return "failed"
	case sandbox.Held:
		return "suspended after an alert"
	case sandbox.Suspended:
		return "suspended"
	case sandbox.Phase == client.Ready && s.agentsStopped() && sandbox.TakenOver:
		return "agents are stopped"
	case sandbox.TakenOver && sandbox.Phase == client.Ready:
		return "you are driving"
	case sandbox.Phase == client.Provisioning:
		return "preparing"
	}
	return oneLine(string(sandbox.Phase))
}

// emulated is false until the daemon has chosen how to run the sandbox.
func emulated(s client.Sandbox) bool { return s.Accelerator != "" && !s.HardwareIsolated }

func (s *state) unlessPending(label string, command Command) Item {
	if s.pending[command] {
		return Item{Label: label}
	}
	return Item{Label: label, Command: command}
}

func notes(text string) (items []Item) {
	for _, line := range wrap(oneLine(text)) {
		items = append(items, Item{Label: line})
	}
	return items
}
