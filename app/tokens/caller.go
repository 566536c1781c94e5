package tokens

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"sync/atomic"
	"time"

	"belljar/app/fault"
)

// OwnerID is the ID of the owner, whatever the owner token is.
const OwnerID = "owner"

// Caller is the holder of one token.
type Caller struct {
	// ID follows from the secret, so a new token never inherits from an old one
	// of the same name.
	ID        string
	Name      string
	Owner     bool
	CreatedAt time.Time
	// Profile is what its sandboxes get unless they name another. It may be empty.
	Profile string
	// Only, if set, is the ID of the one sandbox that it can use. It can do nothing else.
	Only string
	// OpenCalls counts the calls that are being served.
	OpenCalls atomic.Int64

	hash   string
	life   context.Context
	revoke context.CancelCauseFunc
}

// IsOwner is the audience of what only the owner may hear.
func IsOwner(c *Caller) bool { return c.Owner }

// ErrOwnerOnly is the cause of every OwnerOnly error.
var ErrOwnerOnly = errors.New("it needs the owner token")

// OwnerOnly refuses what would widen an agent's reach.
func OwnerOnly(what string) *fault.Error {
	return fault.New(fault.Forbidden, "Only the owner can use %s.", what).WithHint("It needs the token in owner.token.").WithCause(ErrOwnerOnly)
}

var errRevoked = fault.New(fault.Unauthorized, "The token was deleted.").WithHint("Ask the owner for a new one.")

func newCaller(name, hash string, created time.Time) *Caller {
	c := &Caller{ID: digest(hash)[:24], Name: name, CreatedAt: created.UTC().Truncate(time.Second), hash: hash}
	c.life, c.revoke = context.WithCancelCause(context.Background())
	return c
}

// Context ends, with a *fault.Error as its cause, when the token is deleted.
func (c *Caller) Context() context.Context { return c.life }

// digest needs no salt or stretching, as tokens are long and random.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
