package tray

// Window shows a V, and appears with its first Draw. No method blocks.
type Window[V any] interface {
	// Draw never moves the focus of a window that is open already.
	Draw(V)
	// Raise brings it to the front.
	Raise()
	// Close does not call the Closed of the window's model.
	Close()
}

// Windows makes the windows. Each is given its model, whose methods do not block.
type Windows interface {
	MainWindow(*Main) Window[MainView]
	FormWindow(*Filling) Window[Form]
	ApprovalsWindow(*Approvals) Window[ApprovalsView]
	AlertsWindow(*Alerts) Window[[]Alert]
	SetupWindow(*Setup) Window[SetupView]
	TaskWindow(*NewTask) Window[TaskView]
	MacSetupWindow(*MacSetup) Window[MacSetupView]
	ConnectWindow(*Connecting) Window[ConnectView]
	ReviewWindow(*Review) Window[ReviewView]
	PickerWindow(*Picker) Window[PickerView]
	ProgressWindow(cancel func()) Window[Progress]
}

// Notice is a sentence about what just happened.
type Notice struct {
	Text   string
	Failed bool
}

func failureNotice(err error) Notice { return Notice{Text: plainly(err.Error()), Failed: true} }
