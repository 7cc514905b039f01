package scenario

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/handover-dev/handover/e2e/internal/tools"
)

// suggestion is a command between backquotes, or else one that ends the text.
var suggestion = regexp.MustCompile("`((?:kubectl|handover) [^`]+)`|(?:^|: )((?:kubectl|handover) [^`]+)$")

// Paste runs the first command that a message suggests, as a person would: in a shell, with the real
// kubectl. The kubeconfig is of another namespace, so the command has to name its own. It must
// succeed, and its output is returned.
func (s *Scenario) Paste(message string, env ...string) string {
	s.Helper()
	found := suggestion.FindStringSubmatch(message)
	if found == nil {
		s.Fatalf("no command is suggested in %q", message)
	}
	ctx, cancel := context.WithTimeout(s.Ctx, s.Patience)
	defer cancel()
	line := found[1] + found[2]
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Env = append(s.shellEnv(tools.Kubectl), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

// Paste is Scenario.Paste, with a handover command speaking to this copy.
func (c *Coordinator) Paste(message string, env ...string) string {
	c.s.Helper()
	return c.s.Paste(message, append(env, "HANDOVER_ADDRESS="+c.Address)...)
}

// shellEnv is that of a person who has handover and some tools, and whose kubeconfig is of another namespace.
func (s *Scenario) shellEnv(wanted ...tools.Tool) []string {
	s.Helper()
	home := s.TempDir()
	for _, tool := range wanted {
		path, err := tools.Path(s.Ctx, tool)
		s.Must(err)
		s.Must(os.Symlink(path, filepath.Join(home, filepath.Base(path))))
	}
	s.Must(os.Symlink(s.binary, filepath.Join(home, "handover")))
	elsewhere := *s
	elsewhere.Namespace = "default"
	return append(elsewhere.personEnv(), "HOME="+home, "PATH="+home+":/usr/bin:/bin")
}
