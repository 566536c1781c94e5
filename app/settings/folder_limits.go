package settings

// The caps on shared folders and their review.
var (
	Folders       = limit("folders", 32, "Folders shared with one sandbox.")
	FolderFiles   = limit("folder_files", 250_000, "Files and folders in one shared folder.")
	FolderMB      = limit("folder_mb", 64<<10, "Size in MiB of one shared folder.")
	HidePatterns  = limit("hide_patterns", 256, "Patterns in a folder's `hide`.")
	HeldFiles     = limit("held_files", 200_000, "Files and folders that a sandbox may add to one shared folder, or to Downloads, and have reviewed.")
	HeldMB        = limit("held_mb", 8<<10, "Size in MiB of one sandbox's changes and downloads on the host, with what undo needs.")
	FlushS        = limit("flush_s", 300, "Seconds that a stop or a review waits for a sandbox's last changes.")
	Revisions     = limit("revisions", 32, "Revisions of one sandbox's changes that can still be applied. The least recently used goes first.")
	ChangesPage   = limit("changes_page", 5000, "Changes in one page of a review.")
	DiffBytes     = limit("diff_bytes", 1<<20, "Size of a file that is shown as a diff.")
	UndoDays      = limit("undo_days", 30, "Days for which an apply can be undone.")
	SkippedListed = limit("skipped_listed", 1000, "Hidden files, and skipped files, that are listed for one shared folder.")
)
