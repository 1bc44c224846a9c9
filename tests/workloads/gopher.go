// Goes through the parts of Go's runtime that switch stacks. Each argument names one thing to do.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Makes a system call that the runtime never makes, and prints its callers as Go sees them, on one line.
//
//go:noinline
func mark() {
	addresses := make([]uintptr, 1024)
	frames := runtime.CallersFrames(addresses[:runtime.Callers(2, addresses)])
	var callers []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		callers = append(callers, fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
	}
	fmt.Println(strings.Join(callers, ";"))
	syscall.Getppid()
}

type shelf struct{ count int }

func (s *shelf) inner() { s.count++; mark() }
func (s *shelf) outer() { s.inner() }

//go:noinline
func descend(depth int, bottom func()) {
	if depth == 0 {
		bottom()
		return
	}
	descend(depth-1, bottom)
}

func inGoroutine(work func()) {
	done := make(chan bool)
	go func() { work(); close(done) }()
	<-done
}

func marks() {
	new(shelf).outer()
	inGoroutine(func() { descend(3, mark) })
	inGoroutine(func() { descend(400, mark) })
}

//go:noinline
func repeat(work func()) {
	for start := time.Now(); time.Since(start) < 60*time.Millisecond; {
		for count := 0; count < 100; count++ {
			work()
		}
	}
}

var room [32]uintptr

//go:noinline
func walk() { runtime.Callers(0, room[:]) }

//go:noinline
func readClock() { time.Now() }

// Its frames are large, so that the stack has to grow within few calls.
//
//go:noinline
func spread(depth int) byte {
	var bytes [1024]byte
	if depth > 0 {
		bytes[depth] = spread(depth - 1)
	}
	return bytes[depth/2]
}

func grow() { inGoroutine(func() { spread(60) }) }

//go:noinline
func nap() { syscall.Nanosleep(&syscall.Timespec{Nsec: 20e6}, nil) }

//go:noinline
func raise() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	runtime.LockOSThread()
	syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1)
	<-signals
}

func main() {
	for _, name := range os.Args[1:] {
		switch name {
		case "marks":
			marks()
		case "walk":
			repeat(walk)
		case "clock":
			repeat(readClock)
		case "grow":
			repeat(grow)
		case "yield":
			repeat(runtime.Gosched)
		case "nap":
			nap()
		case "raise":
			raise()
		}
	}
}
