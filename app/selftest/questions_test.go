package selftest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"belljar/app/image"
	"belljar/app/machine"
	"belljar/hypervisor"
	"belljar/hypervisor/conformance"
	"belljar/hypervisor/winhost"
)

func TestAnAnswerRestsOnItsCases(t *testing.T) {
	ran := func(outcomes ...conformance.Outcome) []Runtime {
		r := Runtime{}
		r.Name, r.Detail = "hcs", "It is turned off."
		for i, outcome := range outcomes {
			r.Cases = append(r.Cases, Case{Name: questions[0].cases[i], Outcome: outcome, Detail: "HRESULT\nconsole"})
		}
		return []Runtime{r}
	}
	const passed, failed = conformance.Passed, conformance.Failed
	for _, c := range []struct {
		elevated       bool
		runtimes       []Runtime
		want, evidence string
	}{
		{false, ran(passed, passed, passed), Yes, "boots to the agent: passed"},
		{false, ran(failed, conformance.Skipped), No, "failed in 0 ms. HRESULT"},
		{false, ran(passed), NotTried, "passed"},
		{false, ran(), NotTried, "turned off"},
		{false, nil, NotTried, "not tested"},
		{true, ran(passed, passed, passed), NotTried, "elevated"},
	} {
		if got := questions[0].answer(winhost.Facts{Elevated: c.elevated}, c.runtimes); got.Answer != c.want || !strings.Contains(got.Evidence[0], c.evidence) {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}

// A question about a case that has been renamed would never be answered.
func TestEveryQuestionNamesRealCases(t *testing.T) {
	suite, err := os.ReadFile(filepath.Join("..", "..", "hypervisor", "conformance", "conformance.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, q := range questions {
		for _, name := range q.cases {
			ours := name == sharesCase || name == diesCase || name == importedCase || strings.HasPrefix(name, acceleratorCase)
			if !ours && !strings.Contains(string(suite), strconv.Quote(name)) {
				t.Errorf("there is no case %q", name)
			}
		}
	}
}

// unavailable is an hcs that fails at its probe.
type unavailable struct {
	hypervisor.Backend
	refused bool
}

func (unavailable) Name() string { return "hcs" }

func (u unavailable) Probe(context.Context) hypervisor.Status {
	return hypervisor.Status{Detail: "It does not work.", Cause: errors.New("HRESULT 0x8037011B"), Refused: u.refused}
}

func TestARefusalIsAnAnswer(t *testing.T) {
	for _, c := range []struct {
		refused     bool
		member      winhost.Membership
		group, home string
	}{
		{true, winhost.Member, No, No},
		{true, winhost.NoGroup, NotTried, No},
		{true, winhost.NotMember, NotTried, NotTried},
		{true, winhost.Added, NotTried, NotTried},
		{false, winhost.Member, NotTried, NotTried},
	} {
		report, err := Run(t.Context(), Options{
			Backends: []hypervisor.Backend{unavailable{refused: c.refused}}, Runtime: machine.Auto,
			Images: image.NewStore(t.TempDir()), Home: t.TempDir(), Windows: &winhost.Facts{Edition: "Core", Group: c.member},
		})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []string{c.group, c.home} {
			if got := report.Questions[i]; got.Answer != want || !strings.Contains(got.Evidence[0], "0x8037011B") {
				t.Errorf("%+v: %+v", c, got)
			}
		}
	}
}

func TestAQuestionWithoutCasesSaysWhy(t *testing.T) {
	for _, q := range questions {
		ran := Runtime{Cases: []Case{{Name: bootsCase, Outcome: conformance.Passed}}}
		ran.Name = q.runtime
		if got := q.answer(winhost.Facts{}, []Runtime{ran}); len(q.cases) == 0 && (got.Answer != NotTried || got.Evidence[0] == "") {
			t.Errorf("%+v", got)
		}
	}
}
