package settings

// The caps on checkpoints and forks.
var (
	Checkpoints         = limit("checkpoints", 256, "[Checkpoints](checkpoints.md) in all.")
	CheckpointsPerToken = limit("checkpoints_per_token", 16, "Checkpoints taken with one agent token.")
	ImportMB            = limit("checkpoint_import_mb", 128<<10, "MiB of data in an imported checkpoint, once it is unpacked.")
	RollbacksHeld       = limit("rollbacks_held", 100, "Rollbacks of one sandbox whose set-aside changes wait for review.")
	Forks               = limit("forks", 64, "Copies that one request asks for.")
)
