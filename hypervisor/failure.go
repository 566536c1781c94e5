package hypervisor

// Failure is an error of a back end that has been put into plain words. Detail
// and Hint name no host path; Cause may.
type Failure struct {
	Detail string
	Hint   string
	Cause  error
	// Busy says that another machine is in the way.
	Busy bool
}

func (f *Failure) Error() string { return f.Detail + " (" + f.Cause.Error() + ")" }

func (f *Failure) Unwrap() error { return f.Cause }
