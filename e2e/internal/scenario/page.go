package scenario

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/handover-dev/handover/e2e/internal/plane"
	"github.com/handover-dev/handover/e2e/internal/tools"
)

// repository is the root, as a test's package in e2e sees it.
const repository = "../.."

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// ShellBlocks returns those of a page in docs, from a heading to the next one of its level.
func (s *Scenario) ShellBlocks(page, heading string) (blocks []string) {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(repository, "docs", page))
	s.Must(err)
	_, rest, _ := strings.Cut(string(text), heading+"\n")
	level, _, _ := strings.Cut(heading, " ")
	rest, _, _ = strings.Cut(rest, "\n\n"+level+" ")
	for _, block := range shellBlock.FindAllStringSubmatch(rest, -1) {
		blocks = append(blocks, block[1])
	}
	if blocks == nil {
		s.Fatalf("%s has no shell block under %q", page, heading)
	}
	return blocks
}

// FollowPage runs each line of the shell blocks under a heading, from the repository's root. A line must succeed,
// unless it ends in "# exits with 1". One that ends in & runs until the test ends.
// The result gives the output of the first line that begins with some words.
func (s *Scenario) FollowPage(page, heading string, env ...string) (said func(beginning string) string) {
	s.Helper()
	env = append(s.shellEnv(tools.Kubectl, tools.Helm), env...)
	var lines, outputs []string
	for _, block := range s.ShellBlocks(page, heading) {
		for line := range strings.Lines(block) {
			line = strings.TrimSpace(line)
			lines, outputs = append(lines, line), append(outputs, s.typeIn(line, env))
		}
	}
	return func(beginning string) string {
		s.Helper()
		i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, beginning) })
		if i < 0 {
			s.Fatalf("no command of %s begins with %q", page, beginning)
		}
		return outputs[i]
	}
}

func (s *Scenario) typeIn(line string, env []string) string {
	s.Helper()
	if line, background := strings.CutSuffix(line, "&"); background {
		cmd := exec.CommandContext(s.Ctx, "/bin/sh", "-c", "exec "+line)
		cmd.Env, cmd.Dir = env, repository
		process, err := plane.StartProcess(cmd, filepath.Join(s.TempDir(), "output"))
		s.Must(err)
		s.Cleanup(process.Kill)
		return ""
	}
	ctx, cancel := context.WithTimeout(s.Ctx, 2*s.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", "exec "+line)
	cmd.Env, cmd.Dir = env, repository
	output, err := cmd.CombinedOutput()
	s.Logf("$ %s\n%s", line, output)
	if mustFail := strings.HasSuffix(line, "# exits with 1"); mustFail && cmd.ProcessState.ExitCode() != 1 || !mustFail && err != nil {
		s.Fatalf("%s: ended with %v", line, err)
	}
	return string(output)
}
