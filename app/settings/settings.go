// Package settings defines every setting and limit, and reads and edits
// config.toml. A value comes from the environment, else from the file, else
// from the tables here.
package settings

// Bounds that a request shares with the settings that stand in for it.
const (
	MinMemoryMB   = 512
	MinScreenSide = 320
	// MaxSeconds is ten years, far short of what overflows a time.Duration.
	MaxSeconds = 10 * 365 * 24 * 3600
)

// What happens to a sandbox that expires.
const (
	ExpireDelete  = "delete"
	ExpireSuspend = "suspend"
)

// The settings that are not limits.
var (
	RequireIsolation = define("require_hardware_isolation", false, "Refuse to start a sandbox that would be emulated.", boolean)
	Accelerator      = define("accelerator", "auto", "`auto` takes the best that works; or name one, such as `kvm` or `tcg`.", word)
	BootTimeoutS     = define("boot_timeout_s", 300, "Seconds that a guest may take to show its desktop.", between(1, MaxSeconds))
	HangTimeoutS     = define("hang_timeout_s", 60, "Seconds without an answer after which a guest is stopped as hung.", between(1, MaxSeconds))

	DefaultImage        = define("default.image", "linux", "Image of a new sandbox.", text)
	DefaultOn           = define("default.on", "local", "Machine that runs it.", word)
	DefaultRuntime      = define("default.runtime", "auto", "Runtime that runs it.", word)
	DefaultCPUs         = define("default.cpus", 2, "Its processors.", between(1, maxLimit))
	DefaultMemoryMB     = define("default.memory_mb", 2048, "Its memory in MiB.", between(MinMemoryMB, maxLimit))
	DefaultDiskGB       = define("default.disk_gb", 20, "Its disk in GiB.", between(1, maxLimit))
	DefaultScreenWidth  = define("default.screen_width", 1280, "Its screen's width in pixels.", between(MinScreenSide, maxLimit))
	DefaultScreenHeight = define("default.screen_height", 800, "Its screen's height in pixels.", between(MinScreenSide, maxLimit))
	DefaultPersistent   = define("default.persistent", false, "Whether it outlives the daemon.", boolean)
	DefaultIdleS        = define("default.idle_s", 1800, "Seconds unused after which it expires, unless it is persistent; 0 is never.", between(0, MaxSeconds))
	DefaultLifetimeS    = define("default.lifetime_s", 0, "Seconds after which it expires, unless it is persistent; 0 is never.", between(0, MaxSeconds))
	DefaultOnExpire     = define("default.on_expire", ExpireDelete, "`delete` or `suspend`.", oneOf(ExpireDelete, ExpireSuspend))
	DefaultQueueS       = define("default.queue_s", 0, "Seconds that it waits for capacity.", between(0, MaxSeconds))

	CapacityMemoryMB = define("capacity.memory_mb", 0, "MiB that all running sandboxes may have together; 0 is the host's memory less the reserve.", between(0, maxLimit))
	MemoryReserveMB  = define("capacity.memory_reserve_mb", 1024, "MiB of the host's memory that is never given to sandboxes.", between(0, maxLimit))
	DiskReserveMB    = define("capacity.disk_reserve_mb", 1024, "MiB that must be free on the home's volume, besides the sandboxes' share.", between(0, maxLimit))
	DiskPercent      = define("capacity.disk_percent", 10, "Share of the running sandboxes' `disk_gb` that must be free, as disks are sparse.", between(0, 100))
)
