// A Go program that is linked to libc. Like all of them, it leaves by a raw system call.
package main

import "C"

import "os"

func main() {
	memory := make([]byte, 100<<20)
	for i := range memory {
		memory[i] = byte(i)
	}
	os.Exit(len(os.Args) - 1)
}
