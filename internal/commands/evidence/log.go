package evidence

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/handover-dev/handover/internal/clients/kube"
	"github.com/handover-dev/handover/internal/output/status"
	"github.com/handover-dev/handover/internal/process/plaintext"
)

const (
	mostLines = 10
	mostBytes = 64 << 10
	// logIsGone is how the kubelet begins an answer that has the status of a log, and is none.
	logIsGone = "unable to retrieve container logs"
)

// Log is the end of one run of a container.
type Log struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Previous  bool   `json:"previous,omitempty"`
	// Lines are bounded, and have no control characters.
	Lines []string `json:"lines"`
}

// readLog tries the other run too, since the container may have ended or started since its status was written.
func readLog(ctx context.Context, client *kube.Client, namespace string, problem status.Problem) (log *Log, err error) {
	log = &Log{Pod: problem.Pod, Container: problem.Container, Lines: []string{}}
	for _, log.Previous = range []bool{problem.Log == status.PreviousRun, problem.Log != status.PreviousRun} {
		var text []byte
		text, err = client.Typed.CoreV1().Pods(namespace).GetLogs(problem.Pod, &corev1.PodLogOptions{
			Container: problem.Container, Previous: log.Previous, TailLines: new(int64(mostLines)), LimitBytes: new(int64(mostBytes)),
		}).Do(ctx).Raw()
		switch {
		case err == nil && bytes.HasPrefix(text, []byte(logIsGone)):
			err = errors.New("the node no longer has it")
		case err == nil:
			log.Lines = lastLines(string(text))
			return log, nil
		case !apierrors.IsBadRequest(err):
			return nil, err
		}
	}
	return nil, err
}

// colours are left out, where other control characters are shown as escapes.
var colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func lastLines(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(colours.ReplaceAllString(strings.TrimRight(line, "\r\n"), ""), "\t", "    ")
		lines = append(lines, plaintext.Printable(plaintext.Clip(line)))
	}
	return lines[max(0, len(lines)-mostLines):]
}

func (l Log) lines() []string {
	of := "container " + l.Container + " of pod " + l.Pod
	if l.Previous {
		of += ", in its previous run"
	}
	if len(l.Lines) == 0 {
		return []string{"Nothing was logged by " + of + "."}
	}
	lines := []string{"Last lines of " + of + ":"}
	for _, line := range l.Lines {
		lines = append(lines, "  | "+line)
	}
	return lines
}
