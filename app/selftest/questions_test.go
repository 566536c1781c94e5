package selftest

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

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
