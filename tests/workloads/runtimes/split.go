// Splits its CPU time among three functions, and prints the nanoseconds that each took.
//
// With an argument it prints "ready", and begins once it can read the FIFO of that name.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

type node struct{ next *node }

var (
	sink uint64
	kept [1 << 16]*node
)

func step(state uint64) uint64 {
	return state*6364136223846793005 + 1442695040888963407
}

//go:noinline
func light() {
	for i := 0; i < 1000000; i++ {
		sink = step(sink)
	}
}

//go:noinline
func allocating() {
	for i := 0; i < 60000; i++ {
		kept[i%len(kept)] = &node{&node{}}
	}
}

//go:noinline
func heavy() {
	counts := map[int]int{}
	for i := 0; i < 300000; i++ {
		counts[i%5000]++
	}
}

func threadTime() int64 {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

//go:noinline
func run(nanoseconds int64) {
	runtime.LockOSThread()
	var taken [3]int64
	for taken[0]+taken[1]+taken[2] < nanoseconds {
		for i, part := range []func(){light, allocating, heavy} {
			start := threadTime()
			part()
			taken[i] += threadTime() - start
		}
	}
	fmt.Printf("light %d\nallocating %d\nheavy %d\n", taken[0], taken[1], taken[2])
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println("ready")
		if _, err := os.ReadFile(os.Args[1]); err != nil {
			panic(err)
		}
	}
	run(2e9)
}
