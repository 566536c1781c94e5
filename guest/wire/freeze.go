package wire

// OpFreeze is served by the guest: Freeze → nothing, once it holds.
const OpFreeze Op = "freeze"

// Freeze halts, or lets go on, all that OpExec, OpSpawn and OpTerminal started
// for anyone but the owner. While it holds, no more of those start, their
// time-outs stand still, and the end of their call does not kill them.
type Freeze struct {
	Frozen bool `json:"frozen"`
}

// Terminal starts a shell.
type Terminal struct {
	Size
	// Owner exempts it from Freeze.
	Owner bool `json:"owner,omitempty"`
}
