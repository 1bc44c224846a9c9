// growing: eight goroutines recurse 51 deep with large frames, so that their stacks are moved, and sleep at the bottom.
package main

import (
	"fmt"
	"runtime"
	"time"
)

//go:noinline
func touch(room *[1000]byte) {
	runtime.Gosched()
}

//go:noinline
func descend(depth int) int {
	var room [1000]byte

	touch(&room)
	if depth == 0 {
		time.Sleep(time.Millisecond)
		return 0
	}
	return depth + descend(depth-1)
}

func main() {
	results := make(chan int)
	sum := 0

	for count := 0; count < 8; count++ {
		go func() { results <- descend(50) }()
	}
	for count := 0; count < 8; count++ {
		sum += <-results
	}
	fmt.Println(sum)
}
