package history

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/timeline"
)

// briefTime is how soon a command must end to have one entry, not two.
const briefTime = 500 * time.Millisecond

// Stage is the part of a sandbox that a Witness needs.
type Stage interface {
	// Untaken ends when a takeover begins.
	Untaken() context.Context
}

// Actor is who makes a call.
type Actor struct {
	Name          string
	Owner, Viewer bool
}

// Witness notes what one call does. It leaves out what the owner does in a takeover.
type Witness struct {
	record *Record
	stage  Stage
	actor  Actor
	// began ends with the first takeover that the call meets.
	began context.Context
}

// Witness returns one for a call that begins now.
func (r *Record) Witness(stage Stage, actor Actor) Witness {
	return Witness{r, stage, actor, stage.Untaken()}
}

func (w Witness) private() bool { return w.actor.Owner && w.began.Err() != nil }

func (w Witness) add(e client.TimelineEvent, err error, finish timeline.Finish) {
	e.Actor, e.Viewer = w.actor.Name, w.actor.Viewer
	if err != nil {
		e.Error = fault.From(err).Detail
	}
	w.record.Add(e, finish)
}

// Action notes a use of the desktop, with a thumbnail.
func (w Witness) Action(screen Screen, e client.TimelineEvent, err error) {
	if !w.private() {
		e.Kind = client.KindAction
		w.add(e, err, w.record.Shoot(w.stage.Untaken(), screen))
	}
}

// Hurry says that the screen shows the last action already.
func (w Witness) Hurry() { w.record.Hurry() }

// File notes a transfer or a deletion. did and do are a verb's forms, as in Wrote and write.
func (w Witness) File(did, do, path string, size int64, err error) {
	if w.private() {
		path = "a file during the takeover"
	}
	e := client.TimelineEvent{Kind: client.KindFile, Summary: did + " " + path}
	if err != nil {
		e.Summary = "Could not " + do + " " + path
	}
	if w.private() {
		err = nil // Its words have the path.
	} else {
		e.Path, e.Bytes = path, size
	}
	w.add(e, err, nil)
}

// Exec notes something about commands that holds nothing typed or shown.
func (w Witness) Exec(summary string, err error) {
	w.add(client.TimelineEvent{Kind: client.KindExec, Summary: summary}, err, nil)
}

// Outcome is how a command ended. A command that goes on in the background has none.
type Outcome struct {
	ExitCode *int
	Reason   string
	Err      error
}

func (o Outcome) fill(e *client.TimelineEvent) {
	if e.ExitCode, e.Reason = o.ExitCode, o.Reason; o.Err != nil {
		e.Error = fault.From(o.Err).Detail
	}
}

// Command notes a command before it starts, so that it comes before all that it
// causes. verb is such as "Ran". Call end once.
func (w Witness) Command(verb, command string, stdin []byte) (end func(Outcome)) {
	if w.private() {
		w.Exec("Ran a command during the takeover", nil)
		return func(Outcome) {}
	}
	first, _, more := strings.Cut(strings.TrimSpace(command), "\n")
	brief := fmt.Sprintf("%.120s", first)
	if more || brief != first {
		brief += " …"
	}
	var outcome Outcome
	known := make(chan struct{})
	late := time.AfterFunc(briefTime, func() { close(known) })
	e := client.TimelineEvent{Kind: client.KindExec, Summary: verb + " " + brief, Command: command, Length: utf8.RuneCount(stdin)}
	if w.record.full {
		e.Text = string(stdin)
	}
	w.add(e, nil, func(e *client.TimelineEvent) []byte {
		<-known
		outcome.fill(e)
		return nil
	})
	return func(o Outcome) {
		if late.Stop() {
			outcome = o
			close(known)
			return
		}
		e := client.TimelineEvent{Kind: client.KindExec, Summary: "Result of " + brief, Command: command}
		o.fill(&e)
		w.add(e, nil, nil)
	}
}
