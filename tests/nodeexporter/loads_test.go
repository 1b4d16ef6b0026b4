package nodeexporter_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"syscall"
)

const (
	written = 1 << 30
	grabbed = 2 << 30
)

// A load disturbs the machine until its context ends.
type load struct {
	name string
	run  func(context.Context) error
	// blamed matches the metrics that would tell an SRE what is going on.
	blamed *regexp.Regexp
}

var loads = []load{
	{"CPU burn", burnCPU, regexp.MustCompile(`^node_(cpu_seconds|load|pressure_cpu|schedstat_running)`)},
	{"disk write", writeToDisk, regexp.MustCompile(`^node_(disk_|filesystem_|pressure_io|vmstat_pgpgout|memory_(Dirty|Writeback))`)},
	{"memory grab", grabMemory, regexp.MustCompile(`^node_(memory_|pressure_memory|vmstat_pgfault)`)},
	{"loopback traffic", sendOverLoopback, regexp.MustCompile(`^node_(network_|netstat_|softnet_)`)},
}

func burnCPU(ctx context.Context) error {
	for ctx.Err() == nil { //nolint:revive // Spinning is the point.
	}
	return nil
}

// writeToDisk syncs as it goes, or the disk would see nothing for half a minute.
func writeToDisk(ctx context.Context) error {
	file, err := os.CreateTemp(*diskDir, "bitflow-load-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	block := make([]byte, 16<<20)
	_, _ = rand.Read(block)
	for size := 0; size < written && ctx.Err() == nil; size += len(block) {
		if _, err := file.Write(block); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// grabMemory goes past the garbage collector, which would be slow to give the memory back.
func grabMemory(ctx context.Context) error {
	memory, err := syscall.Mmap(-1, 0, grabbed, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return err
	}
	for at := 0; at < len(memory); at += os.Getpagesize() {
		memory[at] = 1
	}
	<-ctx.Done()
	return syscall.Munmap(memory)
}

func sendOverLoopback(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		if receiver, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, receiver)
			receiver.Close()
		}
	}()
	sender, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	for block := make([]byte, 1<<20); ctx.Err() == nil && err == nil; {
		_, err = sender.Write(block)
	}
	return errors.Join(err, sender.Close())
}
