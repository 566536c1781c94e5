package settings

// MacDiskGB is the size of the disk that macOS is installed on.
var MacDiskGB = define("macos.disk_gb", 80, "Size in GiB of the sparse disk that macOS is installed on. It cannot grow later.", between(40, 4096))

// The caps on getting images.
var (
	DownloadGB      = limit("download_gb", 256, "Size in GiB of the download of one image.")
	DownloadStallS  = limit("download_stall_s", 60, "Seconds that a download may pause before it is tried again.")
	ManifestBytes   = limit("manifest_bytes", 4<<20, "Size of an image's manifest, or of its configuration.")
	ImageDiskGB     = limit("image_disk_gb", 1024, "Size in GiB of a pulled macOS image's disk, once it is unpacked.")
	ImageUnpackedMB = limit("image_unpacked_mb", 32<<10, "Size in MiB of a Linux image's layers, once they are unpacked.")
	ImageFiles      = limit("image_files", 2_000_000, "Files and folders in a Linux image's layers.")
	ImageLayers     = limit("image_layers", 256, "Layers of a Linux image in a registry.")
	NVRAMMB         = limit("nvram_mb", 128, "Size in MiB of a pulled macOS image's NVRAM.")
	MacStepS        = limit("macos_step_s", 900, "Seconds that one start of macOS may take while it is being set up.")
	MacClicksS      = limit("macos_clicks_s", 1800, "Seconds that the set-up of macOS waits for you to grant its permissions.")
)
