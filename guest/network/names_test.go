package network

import (
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func query(name string, kind dnsmessage.Type) []byte {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}
	packed, _ := (&dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{question}}).Pack()
	return packed
}

// lookUp returns the address in the answer, if there is one.
func lookUp(t *testing.T, n *names, query []byte) netip.Addr {
	var reply dnsmessage.Message
	answer := n.answer(query)
	if answer == nil {
		return netip.Addr{}
	}
	if err := reply.Unpack(answer); err != nil || !reply.Response || reply.RCode != dnsmessage.RCodeSuccess {
		t.Fatalf("%+v: %v", reply, err)
	}
	if len(reply.Answers) == 0 {
		return netip.Addr{}
	}
	return netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A)
}

func TestNamesComeBackFromTheirAddresses(t *testing.T) {
	var n names
	a := lookUp(t, &n, query("A.Test.", dnsmessage.TypeA))
	if b := lookUp(t, &n, query("b.test.", dnsmessage.TypeA)); n.host(a) != "a.test" || n.host(b) != "b.test" {
		t.Errorf("%v is %s and %v is %s", a, n.host(a), b, n.host(b))
	}
	if again := lookUp(t, &n, query("a.test.", dnsmessage.TypeA)); again != a {
		t.Errorf("a.test was %v and is %v", a, again)
	}
	if got := lookUp(t, &n, query("a.test.", dnsmessage.TypeAAAA)); got.IsValid() {
		t.Errorf("it has the IPv6 address %v", got)
	}
	if got := lookUp(t, &n, query("app.localhost.", dnsmessage.TypeA)); !got.IsLoopback() {
		t.Errorf("app.localhost is %v", got)
	}
	for _, literal := range []string{"192.0.2.1", "198.18.0.2", "198.19.0.9"} {
		if got := n.host(netip.MustParseAddr(literal)); got != literal {
			t.Errorf("%s is %s", literal, got)
		}
	}
}

func TestAddressesAreUsedAgain(t *testing.T) {
	var n names
	for i := range maxNames + 10 {
		name := fmt.Sprint(i, ".test")
		if a := n.address(name); !madeUp.Contains(a) || n.host(a) != name {
			t.Fatalf("%s has %v, which is %s", name, a, n.host(a))
		}
	}
	if len(n.byName) != maxNames {
		t.Errorf("%d names are remembered", len(n.byName))
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(query("a.test.", dnsmessage.TypeA))
	f.Fuzz(func(t *testing.T, query []byte) {
		if a := lookUp(t, new(names), query); a.IsValid() && !a.IsLoopback() && !madeUp.Contains(a) {
			t.Errorf("it gave the real address %v", a)
		}
	})
}
