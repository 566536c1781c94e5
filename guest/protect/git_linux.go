package protect

import (
	"os"
	"strings"

	"belljar/guest/account"
)

// gitDefaults let git keep a repository in the home, which is not the user's
// own, and commit before anyone has told it a name.
const gitDefaults = "[safe]\n\tdirectory = " + account.Home + "\n[user]\n\tname = Belljar sandbox\n\temail = sandbox@belljar.invalid\n"

// setGitDefaults puts them first in the system's config, so that all else overrides them.
func setGitDefaults(path string) error {
	config, _ := os.ReadFile(path) // The image need not have one.
	if strings.Contains(string(config), gitDefaults) {
		return nil
	}
	return os.WriteFile(path, append([]byte(gitDefaults), config...), 0o644)
}
