// Go stops a goroutine that makes no calls by sending its thread SIGURG, and sends no second one
// until the first has come. It also turns SIGSEGV into a panic, and changes masks by raw calls.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"os/user" // with cgo, this links libc, and so has it start the threads
	"runtime"
	"syscall"
)

var turns uint64

//go:noinline
func series(terms int) (sum float64) {
	for n := 1; n <= terms; n++ {
		sum += 1 / (float64(n) * float64(n))
	}
	return sum
}

func faults(pointer *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *pointer == 0
}

func main() {
	runtime.GOMAXPROCS(3)
	go func() {
		for {
			turns++
		}
	}()
	notices := make(chan os.Signal, 1)
	signal.Notify(notices, syscall.SIGUSR1)
	for round := 1; round <= 8; round++ {
		runtime.GC()
		syscall.Kill(os.Getpid(), syscall.SIGUSR1)
		fmt.Println(series(round*1000000), faults(nil), <-notices)
	}
	_, err := user.LookupId("0")
	fmt.Println(err, syscall.Setgid(os.Getgid()), exec.Command("true").Run())
	os.Exit(3)
}
