package selftest

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"belljar/hypervisor/conformance"
	"belljar/hypervisor/winhost"
)

// The values of Question.Answer.
const (
	Yes      = "yes"
	No       = "no"
	NotTried = "not tried"
)

// Question is something about Windows or macOS that only a real computer can settle.
type Question struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	// Evidence is each case that the answer rests on, or why there is none.
	Evidence []string `json:"evidence"`
}

// question is answered by cases of one runtime, all of which must pass.
type question struct {
	text, runtime string
	cases         []string
	// unless says why this computer cannot answer it, or returns "".
	unless func(winhost.Facts) string
}

// The questions that a runtime can answer by being unavailable.
const (
	groupQuestion = "Is the group Hyper-V Administrators enough, without elevation?"
	homeQuestion  = "Does Windows Home have that group, and does HCS work there?"
)

const bootsCase = "boots to the agent"

var questions = []question{
	{groupQuestion, "hcs", []string{bootsCase, "stops, and stops again", "keeps and grows the scratch disk"},
		func(f winhost.Facts) string { return reason(f.Elevated, "the self-test ran elevated") }},
	{homeQuestion, "hcs", []string{bootsCase},
		func(f winhost.Facts) string { return reason(!f.Home(), "this is not Windows Home") }},
	{"Can the user dial a Hyper-V socket that is not registered?", "hcs", []string{"carries bytes unchanged", "opens the stream again after a broken session"}, nil},
	{"Does Debian's cloud kernel boot as it is?", "hcs", []string{bootsCase, "reports a power-off"}, nil},
	{"Does that kernel boot through UEFI, where it cannot boot directly?", "hcs", []string{bootsCase},
		func(winhost.Facts) string {
			return reason(runtime.GOARCH != "arm64", "Belljar boots through UEFI only on ARM64, and does not fall back to it here")
		}},
	{"Do disks attach from an owner-only folder, with one root under two machines?", "hcs", []string{"cannot write the root disk", sharesCase}, nil},
	{"Does a machine end with its process, and does its stream outlast a pause?", "hcs", []string{diesCase, "pauses and resumes"}, nil},
	{"Do a machine's stream and clock outlast the computer's sleep?", "hcs", nil,
		never("run `belljar up`, let the computer sleep for some minutes, wake it, and run `date` in the sandbox with `belljar exec`")},
	{"Does an imported disk boot without a TPM, at the size asked for, and reach its agent?", "hcs", []string{importedCase}, nil},
	{"Does Windows Sandbox keep to its configuration?", "wsb", []string{bootsCase, "has no network adapter", "cannot write the root disk"}, nil},
	{"Is the mailbox live, and how fast?", "wsb", []string{"answers 1,000 calls in a row", "carries bytes unchanged"}, nil},
	{"Is there a Hyper-V socket to Windows Sandbox?", "wsb", nil,
		never("Belljar does not use one, and its agent does not listen there")},
	{"Do input and capture work with the sandbox's window as it was left during the test?", "wsb", []string{"sends the screen", "reads back text typed into Notepad"}, nil},
	{"Are clicks and text exact at this scaling?", "wsb", []string{"puts the pointer exactly", "reads back text typed into Notepad"}, nil},
	{"Does WHPX boot with QEMU's default options?", "qemu", []string{acceleratorCase + "whpx"}, nil},
	{"Does it boot with interrupts left to QEMU?", "qemu", []string{acceleratorCase + "whpx-userspace"}, nil},
	{"Does it boot on QEMU's older machine, pc?", "qemu", nil, never("Belljar does not use that machine, and emulates if WHPX does not boot")},
}

// never is for a question that no self-test tries.
func never(why string) func(winhost.Facts) string {
	return func(winhost.Facts) string { return why }
}

// denied reports whether a runtime that could not be tested has answered no by
// that. A refusal shows nothing while the user has yet to join the group.
func (q question) denied(facts winhost.Facts, r Runtime) bool {
	switch q.text {
	case groupQuestion:
		return r.Refused && facts.Group == winhost.Member
	case homeQuestion:
		return facts.Group == winhost.NoGroup || r.Refused && (facts.Group == winhost.Member || facts.Elevated)
	}
	return false
}

func reason(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func (q question) answer(facts winhost.Facts, runtimes []Runtime) Question {
	notTried := func(why string) Question { return Question{q.text, NotTried, []string{why}} }
	if q.unless != nil && q.unless(facts) != "" {
		return notTried(q.unless(facts))
	}
	at := slices.IndexFunc(runtimes, func(r Runtime) bool { return r.Name == q.runtime })
	if at < 0 {
		return notTried(q.runtime + " was not tested")
	}
	r := runtimes[at]
	if len(r.Cases) == 0 {
		if q.denied(facts, r) {
			return Question{q.text, No, []string{r.Detail, "The group: " + string(facts.Group) + "."}}
		}
		return notTried(r.Detail)
	}
	answer := Question{Question: q.text, Answer: Yes}
	for _, name := range q.cases {
		c := Case{Outcome: conformance.Skipped}
		if !r.Available {
			c.Detail = r.Detail
		}
		if at := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Name == name }); at >= 0 {
			c = r.Cases[at]
		}
		if c.Outcome == conformance.Failed {
			answer.Answer = No
		} else if c.Outcome == conformance.Skipped && answer.Answer == Yes {
			answer.Answer = NotTried
		}
		detail, _, _ := strings.Cut(c.Detail, "\n")
		answer.Evidence = append(answer.Evidence, strings.TrimSpace(fmt.Sprintf("%s: %s in %d ms. %s", name, c.Outcome, c.TookMS, detail)))
	}
	return answer
}

// ask answers every open question from a report's cases.
func (t tester) ask(runtimes []Runtime) (answers []Question) {
	for _, q := range questions {
		answers = append(answers, q.answer(*t.Windows, runtimes))
	}
	private := Question{Question: "Are token files private?", Answer: Yes}
	evidence, err := checkPrivate(t.dir)
	if err != nil {
		private.Answer, evidence = No, err.Error()
	}
	private.Evidence = []string{t.mask(evidence)}
	return append(answers, private)
}
