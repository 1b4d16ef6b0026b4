package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
)

const (
	mebibyte = 1 << 20
	// processMemory allows for ndbmtd's code, its job buffers and its send buffers, and for the agent.
	processMemory     = 400 * mebibyte
	defaultDataMemory = 98 * mebibyte
	bytesPerOperation = 1 << 10
	leastDataMemory   = 16 * mebibyte
)

// Memory is how a data node's is divided, in bytes.
type Memory struct {
	Data int64
	// Transaction and SharedGlobal are 0 where NDB's default holds.
	Transaction, SharedGlobal int64
	// Total is about what the node takes.
	Total int64
}

var size = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([KMGT]?)I?B?$`)

// bytesOf returns 0 for what is no size. The schema has checked the fields, and ndb_mgmd reports a bad setting.
func bytesOf(text string) int64 {
	parts := size.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // it has matched
	shift := map[string]int{"K": 10, "M": 20, "G": 30, "T": 40}[parts[2]]
	return int64(min(math.Ldexp(number, shift), 1<<50))
}

// MemoryOf gives the rows what a limit leaves, unless the spec says how much they get.
func MemoryOf(spec api.DataNodes) (Memory, error) {
	m := Memory{Data: bytesOf(string(spec.DataMemory)), Transaction: bytesOf(string(spec.TransactionMemory)), SharedGlobal: bytesOf(string(spec.SharedGlobalMemory))}
	setting := func(name string, otherwise int64) int64 {
		if text, set := lookUp(spec.Config, name); set {
			return bytesOf(text)
		}
		return otherwise
	}
	others := processMemory + m.Transaction + setting("DiskPageBufferMemory", 64*mebibyte) + setting("LongMessageBuffer", 64*mebibyte) +
		min(setting("NoOfFragmentLogParts", 4), 1024)*setting("RedoBuffer", 32*mebibyte) + m.SharedGlobal +
		setting("TotalSendBufferMemory", 0) + setting("IndexMemory", 0) + min(setting("MaxNoOfConcurrentOperations", 0), 1<<32)*bytesPerOperation
	if m.SharedGlobal == 0 {
		others += 128 * mebibyte
	}
	// Without a setting of their own, transactions take about a tenth of what the rows get.
	tenths := int64(10)
	if m.Transaction == 0 {
		tenths++
	}

	limit, limited := spec.Resources.Limits[corev1.ResourceMemory]
	switch {
	case m.Data == 0 && limited:
		m.Data = max((limit.Value()-others)/tenths*10/mebibyte*mebibyte, leastDataMemory)
	case m.Data == 0:
		m.Data = defaultDataMemory
	}
	m.Total = others + m.Data/10*tenths
	if limited && m.Total > limit.Value() {
		return m, fmt.Errorf("spec.ndbd.resources.limits.memory is %s, but a data node with these settings takes about %dMi", &limit, m.Total/mebibyte+1)
	}
	return m, nil
}
