package network

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"testing"
)

func TestTheBundleFollowsWhatTheHostTrusts(t *testing.T) {
	image := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("public")})
	first, _, added := amend(image, bytes.Fields([]byte("gate public company")))
	if got := fmt.Sprintf("%s", added); got != "[gate company]" || bytes.Count(first, []byte("BEGIN")) != 3 {
		t.Errorf("it added %s:\n%s", got, first)
	}
	later, _, _ := amend(first, bytes.Fields([]byte("gate")))
	if fresh, _, _ := amend(image, bytes.Fields([]byte("gate"))); !bytes.Equal(later, fresh) {
		t.Errorf("what the host no longer trusts is left:\n%s", later)
	}
}
