package folders

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

// apply is the record of one. Its steps are in a file of their own.
type apply struct {
	client.Apply
	// Finished is false while its steps are being taken or taken back. One that
	// is found so at the start is taken back.
	Finished bool `json:"finished"`
	// Rewound says that the sandbox has been rolled back since.
	Rewound bool `json:"rewound,omitzero"`
}

type storedSteps struct {
	Version int    `json:"version"`
	Steps   []step `json:"steps"`
}

func (h *Holding) stepsPath(id string) string { return filepath.Join(h.dir, "applies", id) }

func (h *Holding) writeSteps(id string, steps []step) error {
	return store(h.stepsPath(id), storedSteps{format, steps})
}

func (h *Holding) readSteps(id string) ([]step, error) {
	var stored storedSteps
	if err := home.ReadJSON(h.stepsPath(id), format, &stored); err != nil {
		return nil, unreadable(err)
	}
	return stored.Steps, nil
}

func (h *Holding) undoable() []client.Apply {
	h.expireApplies()
	applies := []client.Apply{}
	for _, record := range slices.Backward(h.Applies) {
		applies = append(applies, record.Apply)
	}
	return applies
}

// Undo takes back an apply, but for what has been edited since.
func (h *Holding) Undo(id string) (client.ApplyResult, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.Applies, func(record *apply) bool { return record.ID == strings.ToLower(strings.TrimSpace(id)) })
	if i < 0 {
		return client.ApplyResult{}, fault.New(fault.NotFound, "There is no apply %.100q to undo.", id).
			WithHint("It may have been undone already, or be older than %s.", settings.UndoDays.Key)
	}
	record := h.Applies[i]
	steps, err := h.readSteps(record.ID)
	if err != nil {
		return client.ApplyResult{}, err
	}
	record.Finished = false
	if err := h.save(); err != nil {
		record.Finished = true
		return client.ApplyResult{}, err
	}
	o, err := h.takeBack(record, steps)
	if err != nil {
		// The owner knows, and may try again. Nothing is to happen behind their back.
		record.Finished = true
		_ = h.save()
		return client.ApplyResult{}, err
	}
	o.ID = record.ID
	h.noteSteps("Undid", slices.DeleteFunc(steps, func(s step) bool { return o.Reasons[s.label()] != "" }))
	return o.result(), nil
}

// takeBack is safe to repeat. It forgets the record once it has got through.
func (h *Holding) takeBack(record *apply, steps []step) (*outcome, error) {
	back := make([]step, 0, len(steps))
	for _, s := range slices.Backward(steps) {
		s.From, s.To = s.To, s.From
		back = append(back, s)
	}
	o := newOutcome()
	taken, err := h.take(record.ID, back, o)
	for _, s := range taken {
		if a := h.area(s.Area); !record.Rewound || a.Aside > 0 {
			a.took(s, s.Base, false)
		}
	}
	if err != nil {
		return nil, err
	}
	return o, h.forget(record)
}

func (h *Holding) forget(record *apply) error {
	h.Applies = slices.DeleteFunc(h.Applies, func(other *apply) bool { return other == record })
	if err := h.save(); err != nil {
		return err
	}
	_ = os.Remove(h.stepsPath(record.ID))
	return nil
}

// recover takes back what was under way when the daemon ended.
func (h *Holding) recover() {
	for _, record := range slices.Clone(h.Applies) {
		if record.Finished {
			continue
		}
		steps, err := h.readSteps(record.ID)
		if err == nil {
			_, err = h.takeBack(record, steps)
		}
		if err != nil {
			h.Log.Error("cannot take back an apply that was cut short", "apply", record.ID, "error", err)
		}
	}
}
