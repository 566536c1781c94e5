package sandbox

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

var (
	validID   = regexp.MustCompile(`^sb_[a-z2-7]{16}$`)
	validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

	adjectives = strings.Fields("amber bold brisk calm clear cool crisp eager fair gentle glad keen lively lucid mellow mild neat nimble quiet rapid silver steady sunny tidy")
	plants     = strings.Fields("aloe aster basil birch cedar clover daisy fern fig hazel iris ivy laurel lily lotus maple mint moss olive orchid poppy sage thyme willow")
)

// newID has 80 random bits, which is enough never to repeat.
func newID() string { return "sb_" + strings.ToLower(rand.Text()[:16]) }

// makeUpName needs m.mu.
func (m *Manager) makeUpName() string {
	stem := adjectives[mathrand.N(len(adjectives))] + "-" + plants[mathrand.N(len(plants))]
	name := stem
	for n := 2; m.named(name) != nil; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	return name
}
