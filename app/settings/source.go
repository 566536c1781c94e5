package settings

import "sync"

// Source follows a settings file, so that an edit applies without a restart.
type Source struct {
	path string

	mu   sync.Mutex
	text string
	good *Config
}

// Open reads the file at path, which must be missing or sound.
func Open(path string) (*Source, error) {
	s := &Source{path: path}
	if _, err := s.Current(); err != nil {
		return nil, err
	}
	return s, nil
}

// Path is the file's.
func (s *Source) Path() string { return s.path }

// Current returns the settings as the file is now. While the file is broken it
// returns the last sound ones and the error. Whatever a setting guards must
// then be refused, for the broken edit may have been meant to tighten it.
func (s *Source) Current() (*Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Reading so small a file costs little more than a stat, and misses no edit.
	text, err := readFile(s.path)
	if err != nil || s.good != nil && text == s.text {
		return s.good, err
	}
	config, err := parseConfig(text)
	if err != nil {
		return s.good, err
	}
	s.text, s.good = text, config
	return config, nil
}

// Latest is Current for callers that can go on with the last sound settings.
func (s *Source) Latest() *Config {
	config, _ := s.Current()
	return config
}
