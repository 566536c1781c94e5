// Package conformance checks that a back end keeps the hypervisor contract, by
// booting a real guest on it.
package conformance

import (
	"context"
	"errors"
	"slices"
	"time"

	"belljar/hypervisor"
)

// caseTimeout allows for an emulated boot on a busy computer.
const caseTimeout = 5 * time.Minute

// Subject is a back end with what it needs to boot a guest.
type Subject struct {
	Backend hypervisor.Backend
	// Spec writes the files for one boot, and describes a machine whose agent
	// knows the secret. Each call gives the same scratch disk, of at least diskGB.
	Spec func(ctx context.Context, secret []byte, diskGB int) (hypervisor.Spec, error)
	// Trials, if set, run as well.
	Trials *Trials
}

// Outcome is how a case went.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Result is the outcome of one case. Detail may hold host paths and guest text.
type Result struct {
	Name    string
	Outcome Outcome
	Detail  string
	Took    time.Duration
}

// skip is the error of a case that does not apply.
type skip string

func (s skip) Error() string { return string(s) }

type testCase struct {
	name string
	run  func(context.Context, *rig) error
}

const sendsScreenName = "sends the screen"

// windowsCases run after that one, and only for a Windows guest.
var windowsCases = []testCase{
	{"answers 1,000 calls in a row", answersOften},
	{"puts the pointer exactly", pointsExactly},
	{"reads back text typed into Notepad", typesIntoNotepad},
}

// cases run in order, and share a machine until one of them ends it.
var cases = []testCase{
	{"probe names the accelerator", probes},
	{"boots to the agent", boots},
	{"runs a command as the desktop user", onWindows(runsInProfile, runsAsUser)},
	{"has the processors and memory asked for", hasItsSize},
	{"has no network adapter", onWindows(reportsNoAdapter, hasNoAdapter)},
	{"has no host mount", hasNoHostMount},
	{"cannot write the root disk", onWindows(agentIsReadOnly, rootIsReadOnly)},
	{"carries bytes unchanged", onWindows(carriesFile, carriesBytes)},
	{sendsScreenName, sendsScreen},
	{"refuses a wrong secret", refusesWrongSecret},
	{"opens the stream again after a broken session", redials},
	{"pauses and resumes", pauses},
	{"saves its memory and goes on from it", saves},
	{"is copied into a machine that is apart from it", copies},
	{"stops, and stops again", stops},
	{"keeps and grows the scratch disk", keepsScratch},
	{"reports a power-off", reportsPowerOff},
	{"reaps with nothing left", reaps},
}

// Run runs every case, reports each as it ends, and leaves no machine running.
func Run(ctx context.Context, subject Subject, report func(Result)) {
	r := &rig{Subject: subject, diskGB: 1}
	defer r.discard()
	todo := cases
	if subject.Trials != nil {
		todo = slices.Insert(slices.Clone(cases), len(cases)-1, trials...)
	}
	for len(todo) > 0 {
		c := todo[0]
		if todo = todo[1:]; c.name == sendsScreenName && r.spec.OS == hypervisor.Windows {
			todo = slices.Concat(windowsCases, todo)
		}
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, caseTimeout)
		err := c.run(bounded, r)
		cancel()
		result := Result{Name: c.name, Outcome: Passed, Detail: r.note, Took: time.Since(began)}
		r.note = ""
		if _, skipped := errors.AsType[skip](err); skipped {
			result.Outcome, result.Detail = Skipped, err.Error()
		} else if err != nil {
			result.Outcome, result.Detail = Failed, err.Error()+r.discard()
		}
		report(result)
		if ctx.Err() != nil {
			return
		}
	}
}
