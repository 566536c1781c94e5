package settings

// The caps on timelines, recordings and the history of deleted sandboxes.
var (
	TimelineKB        = limit("timeline_kb", 8<<10, "Size in KiB of each kind of entry in one timeline.")
	TimelineDays      = limit("timeline_days", 30, "Days for which a timeline's entries, and a recording's frames, are kept.")
	TimelineAlertDays = limit("timeline_alert_days", 90, "The same for alerts, approvals and takeovers.")
	TimelineTextBytes = limit("timeline_text_bytes", 128<<10, "Size to which a command or typed text is cut in a timeline.")
	ThumbnailsKB      = limit("thumbnails_kb", 64<<10, "Size in KiB of one timeline's thumbnails.")
	RecordingMB       = limit("recording_mb", 512, "Size in MiB of one sandbox's recording.")
	PastSandboxes     = limit("past_sandboxes", 100, "Deleted sandboxes whose timelines are kept, and as many again that raised an alert.")
)
