package mcpserver

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"belljar/app/fault"
	"belljar/app/settings"
)

// job is a tool's work. It goes on when its call has to answer, and a later call
// fetches its result.
type job struct {
	*call
	id string
	// question is set if the job waits for the owner. Asking the same again then
	// joins it, so that nobody is asked twice and no answer is missed.
	question string
	stop     context.CancelFunc
	done     chan struct{}
	// result is set before done is closed.
	result *reply
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

type work func(context.Context, *call) (*reply, error)

// run does work in a sandbox, and waits for it while patience lasts.
func (s *session) run(patience context.Context, ref, question string, do work) *reply {
	if j := s.findJob(func(j *job) bool { return question != "" && j.question == question && !s.outdated(j) }); j != nil {
		return s.await(patience, j)
	}
	c, err := s.prepare(patience, ref)
	if err != nil {
		return failure(err)
	}
	j, err := s.start(c, question, do)
	if err != nil {
		c.Close()
		return failure(err)
	}
	answer := s.await(patience, j)
	// A client that cancels its call never learns the job's id.
	if errors.Is(patience.Err(), context.Canceled) {
		s.forget(j)
	}
	return answer
}

// outdated reports whether a job's result may be untrue of what was done since. It needs mu.
func (s *session) outdated(j *job) bool {
	return j.id != jobID(s.lastJob) && j.finished() && j.perishable
}

func (s *session) start(c *call, question string, do work) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) >= settings.MCPJobs.In(c.config) {
		i := slices.IndexFunc(s.jobs, (*job).finished)
		if i < 0 {
			return nil, settings.MCPJobs.Refusal(c.config, fault.NoCapacity, "The number of your calls that are still running").
				WithHint("Nothing was run. End one with the tool wait and stop: true.")
		}
		s.jobs = slices.Delete(s.jobs, i, i+1)
	}
	s.lastJob++
	ctx, stop := context.WithCancel(s.life)
	j := &job{call: c, id: jobID(s.lastJob), question: question, stop: stop, done: make(chan struct{})}
	s.jobs = append(s.jobs, j)
	go func() {
		defer close(j.done)
		defer stop()
		var err error
		if j.result, err = do(ctx, c); err != nil {
			j.result = failure(err)
		}
	}()
	return j, nil
}

const jobPrefix = "job-"

func jobID(n int) string { return jobPrefix + strconv.Itoa(n) }

// await returns a job's result, or says how to fetch it.
func (s *session) await(patience context.Context, j *job) *reply {
	defer j.Close()
	answer := &reply{}
	select {
	case <-j.done:
		s.forget(j)
		answer.IsError, answer.Content = j.result.IsError, slices.Clone(j.result.Content)
		answer.say(j.news)
	case <-patience.Done():
		if progress := j.progress.Load(); progress != nil {
			answer.say((*progress)())
		}
		if j.question != "" {
			answer.sayf("To go on waiting, make the same call again. Or do other work, and then call wait with id %q.", j.id)
		} else {
			answer.sayf("This is still running, so do not repeat it. Call wait with id %q for its result, or with stop: true to end it.", j.id)
		}
	}
	return answer.say(s.blockedWords(j.call))
}

func (s *session) findJob(match func(*job) bool) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, match); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

// forget also ends a job that is running.
func (s *session) forget(j *job) {
	j.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
}
