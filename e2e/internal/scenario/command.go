package scenario

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/handover-dev/handover/e2e/internal/plane"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// command has a home of its own and nothing of the caller's environment, so that it can find no
// cluster but the one that it is given.
func (s *Scenario) command(ctx context.Context, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Env = append([]string{"HOME=" + s.TempDir()}, env...)
	// Only benchmarks measure memory. Tests are short of processor time.
	if _, isTest := s.TB.(*testing.T); isTest {
		cmd.Env = append(cmd.Env, "GOGC=400")
	}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		cmd.Env = append(cmd.Env, "GOCOVERDIR="+dir)
	}
	return cmd
}

// Exec runs the binary to its end, with no kubeconfig unless env or args give one.
func (s *Scenario) Exec(env []string, args ...string) Result {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Ctx, s.Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := s.command(ctx, env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); ctx.Err() != nil || err != nil && !errors.As(err, &exit) {
		s.Fatalf("handover %s did not run to its end: %v\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// CLI runs a command in the namespace as a person, whose writes do not count as Handover's.
// For a command that looks for a coordinator, use Ask.
func (s *Scenario) CLI(args ...string) Result {
	s.Helper()
	return s.Exec(s.personEnv(), append(args, "-n", s.Namespace)...)
}

// Ask is CLI for a command that finds coordinators by their Leases. It keeps to those of the
// namespace, since other tests leave Leases whose holders are dead or frozen.
func (s *Scenario) Ask(args ...string) Result {
	s.Helper()
	return s.CLI(append(args, "--leader-elect-namespace", s.Namespace)...)
}

func (s *Scenario) personEnv() []string {
	return []string{"KUBECONFIG=" + s.Kubeconfig(plane.Privileged("person"), "")}
}

// CLI is Scenario.CLI, speaking to this copy.
func (c *Coordinator) CLI(args ...string) Result {
	c.s.Helper()
	return c.s.Exec(c.personEnv(), append(args, "-n", c.s.Namespace)...)
}

func (c *Coordinator) personEnv() []string {
	return append(c.s.personEnv(), "HANDOVER_ADDRESS="+c.Address)
}

// Do runs a command that must succeed, and returns its output.
func (c *Coordinator) Do(args ...string) string {
	c.s.Helper()
	result := c.CLI(args...)
	if result.Code != 0 {
		c.s.Fatalf("handover %s: %+v", strings.Join(args, " "), result)
	}
	return result.Stdout
}

// Background starts a command, such as status --watch, that runs until the test ends.
func (c *Coordinator) Background(args ...string) *plane.Process {
	c.s.Helper()
	return c.s.background(c.personEnv(), args)
}

func (s *Scenario) background(env, args []string) *plane.Process {
	s.Helper()
	process, err := plane.StartProcess(s.command(s.Ctx, env, append(args, "-n", s.Namespace)...), filepath.Join(s.TempDir(), "output"))
	s.Must(err)
	s.Cleanup(process.Kill)
	return process
}

// Patient returns the flag that gives a command a patience, by way of a config file.
func (s *Scenario) Patient(patience string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "patience.yaml")
	s.Must(os.WriteFile(path, []byte("guards: {patience: "+patience+"}"), 0o600))
	return "--config=" + path
}
