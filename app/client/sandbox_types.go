package client

import "time"

// Phase is where a sandbox is in its life.
type Phase string

// The phases.
const (
	Provisioning Phase = "provisioning"
	Starting     Phase = "starting"
	Ready        Phase = "ready"
	Stopped      Phase = "stopped"
)

// Screen is a screen's size in pixels.
type Screen struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// CreateRequest describes a new sandbox. What is left out takes its default.
type CreateRequest struct {
	Name       string            `json:"name,omitempty" doc:"Letters, digits, - and _; 63 at most; case does not matter."`
	Image      string            `json:"image,omitempty"`
	On         string            `json:"on,omitempty"`
	Runtime    string            `json:"runtime,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	QueueS     int               `json:"queue_s,omitempty" doc:"How long to wait for capacity."`
	CPUs       int               `json:"cpus,omitempty"`
	MemoryMB   int               `json:"memory_mb,omitempty"`
	DiskGB     int               `json:"disk_gb,omitempty"`
	Screen     *Screen           `json:"screen,omitempty"`
	Persistent *bool             `json:"persistent,omitempty" doc:"A persistent sandbox outlives the daemon."`
	IdleS      *int              `json:"idle_s,omitempty" doc:"It expires after this much waking time unused; 0 is never."`
	LifetimeS  *int              `json:"lifetime_s,omitempty" doc:"It expires this long after it is made; 0 is never."`
	OnExpire   string            `json:"on_expire,omitempty" doc:"delete or suspend."`
	Cold       bool              `json:"cold,omitempty" doc:"Boot afresh instead of starting from the warm template."`
	Pool       string            `json:"pool,omitempty" doc:"A pool to take from. The sandbox gets the pool's grants as they are now, so profile is then owner only."`
	Env        map[string]string `json:"env,omitempty" doc:"Variables for every program started in the sandbox."`
	Layers     []Layer           `json:"layers,omitempty" doc:"Owner only: steps that are built over the image, in order, and cached."`
	Agents     bool              `json:"agents,omitempty" doc:"Owner only: every agent token may use it."`
	Profile    string            `json:"profile,omitempty" doc:"Such as offline, ask or web. An agent token may name only those open to agents."`
	Network    *Network          `json:"network,omitempty" doc:"Owner only: in place of the profile's."`
	Secrets    []string          `json:"secrets,omitzero" doc:"Owner only: in place of the profile's."`
	Folders    []Folder          `json:"folders,omitzero" doc:"Owner only: in place of the profile's."`
	Record     bool              `json:"record,omitempty" doc:"Owner only: keep full-size frames and typed text."`
	From       string            `json:"from,omitempty" doc:"A checkpoint or a sandbox to copy. The copy gets its source's grants as they are now, so profile is then owner only."`

	Credentials *Credentials `json:"credentials,omitempty" doc:"For the registry of image, if it has to be pulled. They are not kept."`

	Command  *Command       `json:"command,omitempty" doc:"What runs at each boot, in place of the image's entrypoint and command. [] runs nothing."`
	Cwd      string         `json:"cwd,omitempty" doc:"The command's working folder, in place of the image's."`
	Root     bool           `json:"root,omitempty" doc:"Owner only: run the command as root."`
	Services map[string]int `json:"services,omitempty" doc:"Names for ports in the sandbox."`
	WaitFor  []Wait         `json:"wait_for,omitempty" doc:"The sandbox is ready once all of these answer, and fails if its command exits first."`
	Sidecars []Sidecar      `json:"sidecars,omitempty" doc:"More images to run in the same virtual machine."`
}

// Progress is the step that a sandbox is on while it is not yet ready.
type Progress struct {
	Step string `json:"step" doc:"In plain words."`
	// Percent covers the whole way to ready.
	Percent int `json:"percent"`
	// Log is more of the output of a layer that is being built, in whole lines.
	Log string `json:"log,omitempty"`
	// Guide is set while the set-up of an image waits for the user.
	Guide *Guide `json:"guide,omitempty"`
}

// Sandbox is a sandbox as the daemon reports it.
type Sandbox struct {
	ID               string            `json:"id"`
	Name             string            `json:"name"`
	Location         string            `json:"location" doc:"local, or direct:machine."`
	Ref              string            `json:"ref,omitempty" doc:"direct:machine:name, for one of another machine."`
	Kind             string            `json:"kind"`
	Runtime          string            `json:"runtime"`
	RuntimeReason    string            `json:"runtime_reason,omitempty" doc:"Why auto picked that runtime."`
	Accelerator      string            `json:"accelerator"`
	HardwareIsolated bool              `json:"hardware_isolated"`
	OS               string            `json:"os"`
	Image            string            `json:"image"`
	ImageDigest      string            `json:"image_digest"`
	Phase            Phase             `json:"phase"`
	Started          string            `json:"started,omitempty" doc:"How its machine started, while it is ready: cold, warm, spare, pool or saved."`
	Suspended        bool              `json:"suspended"`
	Progress         *Progress         `json:"progress,omitempty"`
	StopReason       string            `json:"stop_reason,omitempty" doc:"Why it is stopped, in plain words."`
	Failed           bool              `json:"failed" doc:"It stopped without being asked to."`
	Persistent       bool              `json:"persistent"`
	CreatedAt        time.Time         `json:"created_at"`
	ExpiresAt        *time.Time        `json:"expires_at,omitempty"`
	OnExpire         string            `json:"on_expire"`
	IdleS            int               `json:"idle_s"`
	CPUs             int               `json:"cpus"`
	MemoryMB         int               `json:"memory_mb"`
	DiskGB           int               `json:"disk_gb"`
	Screen           Screen            `json:"screen"`
	Labels           map[string]string `json:"labels"`
	Services         map[string]int    `json:"services"`
	Sidecars         []SidecarInfo     `json:"sidecars,omitempty"`
	Capabilities     []string          `json:"capabilities"`
	Agents           bool              `json:"agents"`
	Profile          string            `json:"profile"`
	Network          Network           `json:"network"`
	Secrets          []string          `json:"secrets"`
	Folders          []Folder          `json:"folders" doc:"An agent token reads only the last part of each path."`
	Record           bool              `json:"record"`
	TakenOver        bool              `json:"taken_over"`
	Refused          []string          `json:"refused" doc:"Hosts that the owner said no to, and is not asked about again."`
	Held             bool              `json:"held" doc:"It was suspended after an alert, and only the owner can wake it."`
	Remember         bool              `json:"remember,omitempty" doc:"It holds its profile's browser data, so its sign-ins are kept for the next sandbox."`
	Warnings         []string          `json:"warnings" doc:"What is risky about its grants, in plain words."`
	From             string            `json:"from,omitempty" doc:"The name of the checkpoint or sandbox that it is a copy of."`
	Saved            bool              `json:"saved" doc:"It is suspended with its memory on disk, and takes none of this computer's."`
	Notice           string            `json:"notice,omitempty" doc:"What its last suspend, resume, fork or rollback could not do, in plain words."`
}

// SandboxList is the answer to a listing.
type SandboxList struct {
	Sandboxes []Sandbox `json:"sandboxes"`
	Warnings  []string  `json:"warnings"`
}

// UpdateRequest changes the fields that are set.
type UpdateRequest struct {
	Agents *bool `json:"agents,omitempty"`
}

// ResizeRequest changes the fields that are not zero.
type ResizeRequest struct {
	CPUs     int `json:"cpus,omitempty"`
	MemoryMB int `json:"memory_mb,omitempty"`
	DiskGB   int `json:"disk_gb,omitempty"`
	// Screen alone restarts nothing, unless it is larger than a running screen can grow.
	Screen *Screen `json:"screen,omitempty"`
}

// LifetimeRequest sets when a sandbox expires, counted from now.
type LifetimeRequest struct {
	LifetimeS int    `json:"lifetime_s" doc:"0 is never."`
	OnExpire  string `json:"on_expire,omitempty"`
}

// Runtime is what the doctor found out about one back end.
type Runtime struct {
	Name             string `json:"name"`
	Available        bool   `json:"available"`
	Accelerator      string `json:"accelerator"`
	HardwareIsolated bool   `json:"hardware_isolated"`
	Detail           string `json:"detail"`
	Hint             string `json:"hint"`
	Auto             string `json:"auto,omitempty" doc:"For which images the runtime auto picks this one, and why."`
}

// Check is one thing that a runtime needs of this computer.
type Check struct {
	Runtime string `json:"runtime"`
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Hint    string `json:"hint,omitempty"`
}

// Doctor says what this computer can run.
type Doctor struct {
	Runtimes []Runtime    `json:"runtimes"`
	Secrets  *SecretStore `json:"secrets,omitempty" doc:"Owner only."`
	Checks   []Check      `json:"checks,omitempty" doc:"On a Mac: its version, its chip, the entitlement and free space."`
}

// The types of Event. There may be more.
const (
	EventPhase    = "phase"    // Sandbox appeared, or changed in more than its progress
	EventProgress = "progress" // Sandbox.Progress changed
	EventDeleted  = "deleted"  // Sandbox is gone
	EventReset    = "reset"    // events were missed: list again

	// Only the owner gets these.
	EventApproval     = "approval"      // Approval is new, or changed while pending
	EventApprovalDone = "approval_done" // Approval was answered or has expired
	EventAlert        = "alert"         // Alert happened in Sandbox, the last of Count of its kind
)

// Event is one item of the event stream.
type Event struct {
	ID       string         `json:"id"`
	Type     string         `json:"type"`
	Time     time.Time      `json:"time"`
	Sandbox  *Sandbox       `json:"sandbox,omitempty"`
	Approval *Approval      `json:"approval,omitempty"`
	Alert    *TimelineEvent `json:"alert,omitempty"`
	Count    int            `json:"count,omitempty" doc:"How many alerts of one kind this event stands for."`
	Location string         `json:"location,omitempty" doc:"direct:machine, for an event of another machine."`
}

// ViewerLinkRequest says what the holder of a viewer link may do.
type ViewerLinkRequest struct {
	TTLS      int  `json:"ttl_s,omitempty" doc:"60 to 86400; 3600 if left out."`
	ViewOnly  bool `json:"view_only,omitempty"`
	Clipboard bool `json:"clipboard,omitempty"`
	Files     bool `json:"files,omitempty"`
	Terminal  bool `json:"terminal,omitempty"`
	Owner     bool `json:"owner,omitempty" doc:"Owner only."`
}

// ViewerLink opens the viewer on one sandbox.
type ViewerLink struct {
	ID        string    `json:"id"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}
