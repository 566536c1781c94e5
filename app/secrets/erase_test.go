package secrets

import (
	"testing"
	"testing/synctest"

	"belljar/app/fault"
)

func TestEraseEmptiesTheKeychainOnceItIsUnlocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, chain := t.TempDir(), &fakeKeychain{entries: map[string]string{"another home's": "x"}}
		for _, name := range []string{"one", "two"} {
			must[*Secret](t)(open(t, dir, "auto", chain).Set(t.Context(), name, github))
		}
		unlock := chain.lock()
		if err := open(t, dir, "auto", chain).erase(t.Context()); !fault.Is(err, fault.Unavailable) {
			t.Errorf("while it is locked: %v", err)
		}
		unlock()
		if err := open(t, dir, "auto", chain).erase(t.Context()); err != nil || len(chain.entries) != 1 || len(open(t, dir, "auto", chain).List()) > 0 {
			t.Errorf("%v, and the keychain has %d entries", err, len(chain.entries))
		}
	})
}
