package lineage

import "golang.org/x/sys/unix"

// Table is the OS's Tracker.Table.
func Table() (table []Process, err error) {
	const zombie = 5
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		id := int(all[i].Proc.P_pid)
		// To getsid, 0 is the caller.
		if session, err := unix.Getsid(id); err == nil && id != 0 && all[i].Proc.P_stat != zombie {
			table = append(table, Process{ID: id, Parent: int(all[i].Eproc.Ppid), Session: session})
		}
	}
	return table, err
}
