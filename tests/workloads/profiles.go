// Writes each of Go's profiles as NAME.pb.gz, and its text forms as NAME.1.txt and NAME.2.txt.
// main.keep holds 10 MiB at the end, and main.churn has allocated and dropped 50 MiB.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [10][]byte
var dropped []byte

//go:noinline
func keep() {
	for index := range kept {
		kept[index] = make([]byte, 1<<20)
	}
}

//go:noinline
func churn() {
	for count := 0; count < 50; count++ {
		dropped = make([]byte, 1<<20)
	}
	dropped = nil
}

func contend() {
	var mutex sync.Mutex
	mutex.Lock()
	go func() {
		time.Sleep(50 * time.Millisecond)
		mutex.Unlock()
	}()
	mutex.Lock()
}

func spin() {
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	keep()
	churn()
	contend()
	runtime.GC()
	runtime.GC()
	pprof.NewProfile("example.com/open files").Add(1, 0)
	for _, name := range []string{"heap", "allocs", "block", "mutex", "goroutine", "threadcreate"} {
		check(pprof.Lookup(name).WriteTo(create(name+".pb.gz"), 0))
		for debug := 1; debug <= 2; debug++ {
			check(pprof.Lookup(name).WriteTo(create(fmt.Sprintf("%s.%d.txt", name, debug)), debug))
		}
	}
	check(pprof.Lookup("example.com/open files").WriteTo(create("custom.1.txt"), 1))
	check(pprof.StartCPUProfile(create("cpu.pb.gz")))
	spin()
	pprof.StopCPUProfile()
}
