package settings

// The settings of profiles that remember the browser's data.
var (
	RememberEveryS = define("remember.save_every_s", 60, "Seconds between saves of the browser's data while its sandbox runs.", between(1, 86400))
	BrowserDataMB  = limit("browser_data_mb", 256, "Size in MiB of the browser's data that one profile remembers.")
)
