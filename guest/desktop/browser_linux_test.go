package desktop

import (
	"strings"
	"testing"
)

func TestAURLIsHandedOverWholeOrNotAtAll(t *testing.T) {
	if got, ok := handOverMessage([]string{browser, "https://a.test/ö x"}); !ok || got != "START\x00/home/user\x00"+browser+"\x00https://a.test/ö x" {
		t.Errorf("got %q, %v", got, ok)
	}
	for _, url := range []string{"https://a.test/\x00--incognito", "data:," + strings.Repeat("x", handOverBytes)} {
		if _, ok := handOverMessage([]string{browser, url}); ok {
			t.Errorf("%.40q would be handed over", url)
		}
	}
}
