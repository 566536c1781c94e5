// Package network gives a guest with no adapter something that programs take
// for a network: every name resolves to a made-up address, and every TCP
// connection goes to the host's gate, by name.
package network

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// madeUp is set aside for benchmarks, so no real site is in it. Its first
// addresses are the guest's own and its router's.
var madeUp = netip.MustParsePrefix("198.18.0.0/15")

const (
	firstOffset = 256
	maxNames    = 1<<17 - firstOffset - 1
	// answerTTL is short, since an address is used again once all have been.
	answerTTL = 60
)

// names remembers which made-up address stands for which name.
type names struct {
	mu      sync.Mutex
	byName  map[string]int
	byIndex []string
	next    int
}

func (n *names) address(name string) netip.Addr {
	n.mu.Lock()
	defer n.mu.Unlock()
	i, known := n.byName[name]
	if !known {
		if n.byName == nil {
			n.byName = map[string]int{}
		}
		if i, n.next = n.next, (n.next+1)%maxNames; i == len(n.byIndex) {
			n.byIndex = append(n.byIndex, name)
		}
		delete(n.byName, n.byIndex[i])
		n.byName[name], n.byIndex[i] = i, name
	}
	var address [4]byte
	binary.BigEndian.PutUint32(address[:], number(madeUp.Addr())+firstOffset+uint32(i))
	return netip.AddrFrom4(address)
}

// host is the name behind an address, or else the address as text.
func (n *names) host(address netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if madeUp.Contains(address) {
		if i := int(number(address)-number(madeUp.Addr())) - firstOffset; i >= 0 && i < len(n.byIndex) {
			return n.byIndex[i]
		}
	}
	return address.String()
}

func number(address netip.Addr) uint32 { return binary.BigEndian.Uint32(address.AsSlice()) }

// answer replies to a DNS query without asking anyone, or returns nil.
func (n *names) answer(query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	if question.Type == dnsmessage.TypeA && name != "" {
		address := [4]byte{127, 0, 0, 1}
		if !strings.HasSuffix("."+name, ".localhost") {
			address = n.address(name).As4()
		}
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: answerTTL},
			Body:   &dnsmessage.AResource{A: address},
		}}
	}
	packed, _ := reply.Pack()
	return packed
}
