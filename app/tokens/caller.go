package tokens

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	// OpenCalls counts the calls that are being served.
	OpenCalls atomic.Int64

	hash   string
	life   context.Context
	revoke context.CancelCauseFunc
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
