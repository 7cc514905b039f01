// Command demo lets the real handover binary finish a stuck Milvus upgrade, explain a stuck rollout
// and protect another, on a real control plane on loopback. It fails unless every step happens.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// exitInterrupted is what a shell reports for Ctrl-C.
const exitInterrupted = 130

var errInterrupted = errors.New("interrupted")

func main() {
	binary := flag.String("handover", "bin/handover", "The handover binary")
	keep := flag.Bool("keep", false, "Keep everything running until Ctrl-C")
	flag.Parse()
	if err := run(*binary, *keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		if errors.Is(err, errInterrupted) {
			os.Exit(exitInterrupted)
		}
		os.Exit(1)
	}
}

func run(binary string, keep bool) (err error) {
	// SIGPIPE is among them so that `make demo | head` cleans up too.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	s := &stage{screen: newScreen(os.Stdout)}
	if s.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if _, err := os.Stat(s.binary); err != nil {
		return fmt.Errorf("%w; run `make build` first", err)
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if err := s.tell(ctx); ctx.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	if keep {
		s.invite()
		<-ctx.Done()
	} else {
		s.say("To play with this cluster yourself: make demo KEEP=1")
	}
	return nil
}
