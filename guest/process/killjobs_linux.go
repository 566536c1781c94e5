package process

// KillJobs ends every command, and all that commands have left running.
func (*Runner) KillJobs() {
	jobs.Kill()
	jobs.awaitEmpty()
}
