package settings

// The size of the machine in which layers are built.
var (
	BuilderCPUs     = define("builder.cpus", 2, "Processors of a machine that builds layers.", between(1, 64))
	BuilderMemoryMB = define("builder.memory_mb", 2048, "Its memory, in MiB.", between(MinMemoryMB, 1<<20))
	BuilderDiskGB   = define("builder.disk_gb", 20, "Its sparse disk, in GiB.", between(1, 4096))
)

// The caps on layers.
var (
	Layers     = limit("layers", 64, "Layers of one recipe or sandbox.")
	LayerMB    = limit("layer_mb", 16<<10, "Size in MiB of what one layer copies or changes.")
	LayerFiles = limit("layer_files", 500_000, "Files that one layer copies or changes.")
	LayerS     = limit("layer_s", 7200, "Seconds that one layer may take.")
	LayerLog   = limit("layer_log_bytes", 4<<20, "Bytes of one layer's log that are streamed. A failure shows the end regardless.")
	Builders   = limit("builders", 2, "Machines that build layers at once; more builds wait. Read when the daemon starts.")
)
