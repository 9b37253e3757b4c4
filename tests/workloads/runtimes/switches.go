// Spends its time on the threads' own stacks: in the collector, in growing stacks, and in C.
package main

/*
__attribute__((noinline)) static void spin_in_c(void) {
	for (volatile int i = 0; i < 3000000; i++) {}
}
*/
import "C"

import (
	"runtime"
	"time"
)

type node struct{ next *node }

var kept [1 << 18]*node

//go:noinline
func grow(depth int) int {
	var numbers [4]int
	numbers[depth%4] = depth
	if depth == 0 {
		return 0
	}
	return grow(depth-1) + numbers[3]
}

//go:noinline
func callC() { C.spin_in_c() }

func main() {
	// A recorder takes up to a tenth of a second to recognise the program.
	time.Sleep(300 * time.Millisecond)
	done := make(chan int)
	for round := 0; round < 60; round++ {
		for i := 0; i < 100000; i++ {
			kept[(round*100000+i)%len(kept)] = &node{&node{}}
		}
		for i := 0; i < 300; i++ {
			go func() { done <- grow(300) }()
			<-done
			runtime.Gosched()
		}
		callC()
	}
}
