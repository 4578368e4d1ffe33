// Package shell runs the commands that users give in flags.
package shell

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Command prepares line for the system's shell.
func Command(line string, stderr io.Writer) *exec.Cmd {
	cmd := command(line)
	cmd.Stderr = stderr
	return cmd
}

// Supervisor runs commands that must not outlive this process. From its first
// Run on, a signal that would end the process goes to the command instead.
type Supervisor struct {
	signals chan os.Signal
	caught  os.Signal
}

// Run runs cmd. After a signal it waits until cmd and all that it started have
// ended, and fails whatever their status, as the work may have been cut short.
func (s *Supervisor) Run(cmd *exec.Cmd) error {
	if s.signals == nil {
		s.signals = make(chan os.Signal, 4)
		signal.Notify(s.signals, os.Interrupt, syscall.SIGTERM)
		for _, other := range []os.Signal{syscall.SIGHUP, syscall.SIGQUIT} {
			if !signal.Ignored(other) { // as under nohup
				signal.Notify(s.signals, other)
			}
		}
	}
	select {
	case s.caught = <-s.signals:
		return fmt.Errorf("not started (signal: %s)", s.caught)
	default:
	}
	job, err := start(cmd)
	if err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	err = s.await(job, exited)
	if s.caught == nil {
		return err
	}
	go func() {
		job.waitForRest()
		close(exited)
	}()
	_ = s.await(job, exited)
	return fmt.Errorf("stopped (signal: %s)", s.caught)
}

// await passes signals on to the job until done.
func (s *Supervisor) await(job job, done <-chan error) error {
	for {
		select {
		case s.caught = <-s.signals:
			job.signal(s.caught)
		case err := <-done:
			if len(s.signals) > 0 { // one came as the command ended
				s.caught = <-s.signals
				job.signal(s.caught)
			}
			return err
		}
	}
}

// Raise ends the process by the signal that was caught, if any, so that a
// calling shell or service manager sees why it stopped.
func (s *Supervisor) Raise() {
	if s.caught != nil && s.caught != syscall.SIGQUIT { // on which Go would print its stacks
		signal.Reset(s.caught)
		raise(s.caught)
	}
}
