// Calls getppid from a few stacks, and prints each as Go itself sees it. It calls deep 100
// times, and a method of container/list 7 times.
package main

import (
	"container/list"
	"fmt"
	"runtime"
	"sort"
	"strings"
	"syscall"
)

//go:noinline
func mark() {
	var places []string
	callers := make([]uintptr, 200)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		places = append(places, fmt.Sprintf("%s %s:%d", frame.Function, frame.File, frame.Line))
	}
	fmt.Println(strings.Join(places, ";"))
	syscall.Getppid()
}

type shape struct{ sides int }

func (s *shape) measure() { inner() }

func inner() { mark() }

// Its frame is large, so the stack grows several times on the way down.
//
//go:noinline
func deep(depth int) int {
	var numbers [16]int
	numbers[depth%16] = depth
	if depth == 0 {
		mark()
		return 0
	}
	return deep(depth-1) + numbers[3]
}

func main() {
	(&shape{}).measure()
	deep(99)
	sort.Slice([]int{2, 1}, func(int, int) bool { mark(); return true })
	done := make(chan bool)
	go func() { inner(); done <- true }()
	<-done
	for i := 0; i < 7; i++ {
		list.New().PushFrontList(list.New())
	}
}
