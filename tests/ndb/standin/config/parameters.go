package config

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type valueType int

const (
	number valueType = iota
	wide
	boolean
	text
)

type parameter struct {
	name     string
	typ      valueType
	min, max uint64
	// fallback holds where config.ini sets nothing.
	fallback string
	// key is its number in the binary config. Those without one are left out of that.
	key uint32
	// initial is set if a change takes a start with --initial.
	initial bool
}

const (
	kib, mib, gib = 1 << 10, 1 << 20, 1 << 30
	largest       = 0xFFFFFEFF
)

var ofEveryNode = []parameter{
	{name: "NodeId", min: 1, max: 255, key: 3},
	{name: "HostName", typ: text, key: 5},
	{name: "Dedicated", typ: boolean},
	{name: "LocationDomainId", max: 16},
	{name: "TotalSendBufferMemory", max: largest},
	{name: "ExtraSendBufferMemory", typ: wide, max: 32 * gib},
}

var ofArbitrators = []parameter{
	{name: "ArbitrationRank", max: 2, fallback: "0", key: 200},
	{name: "ArbitrationDelay", max: largest},
}

// parameters has the well-known ones only. The real server knows some 300.
var parameters = map[Kind][]parameter{
	system: {
		{name: "ConfigGenerationNumber", max: largest, fallback: "0", key: 2},
		{name: "Name", typ: text, fallback: "MC", key: 3},
		{name: "PrimaryMGMNode", max: largest},
	},
	tcp: {
		{name: "AllowUnresolvedHostnames", typ: boolean, fallback: "0", key: 413},
		{name: "SendSignalId", typ: boolean, fallback: "0", key: 402},
		{name: "Checksum", typ: boolean, fallback: "0", key: 403},
		{name: "SendBufferMemory", min: 256 * kib, max: largest, fallback: "2M", key: 454},
		{name: "ReceiveBufferMemory", min: 16 * kib, max: largest, fallback: "2M", key: 455},
		{name: "OverloadLimit", max: largest},
		{name: "PreferIPVersion", min: 4, max: 6},
	},
	Management: slices.Concat(ofEveryNode, ofArbitrators, []parameter{
		{name: "PortNumber", max: 65535, fallback: "1186", key: 300},
		{name: "DataDir", typ: text},
		{name: "LogDestination", typ: text},
		{name: "HeartbeatIntervalMgmdMgmd", min: 100, max: largest},
		{name: "RequireTls", typ: boolean},
	}),
	API: slices.Concat(ofEveryNode, ofArbitrators, []parameter{
		{name: "BatchSize", min: 1, max: 992},
		{name: "BatchByteSize", min: kib, max: mib},
		{name: "MaxScanBatchSize", min: 32 * kib, max: 16 * mib},
		{name: "AutoReconnect", typ: boolean},
	}),
	Data: slices.Concat(ofEveryNode, []parameter{
		{name: "NoOfReplicas", min: 1, max: 4, fallback: "2", key: 101, initial: true},
		{name: "NodeGroup", max: NoGroup, key: 185},
		{name: "ServerPort", min: 1, max: 65535},
		{name: "DataDir", typ: text, fallback: "."},
		{name: "FileSystemPath", typ: text, initial: true},
		{name: "BackupDataDir", typ: text, initial: true},
		{name: "Diskless", typ: boolean, fallback: "0", initial: true},
		{name: "EncryptedFileSystem", max: 1, fallback: "0", initial: true},
		{name: "CompressedLCP", typ: boolean, fallback: "0", initial: true},
		{name: "NoOfFragmentLogParts", min: 4, max: 32, fallback: "4", initial: true},
		{name: "NoOfFragmentLogFiles", min: 3, max: largest, fallback: "16", initial: true},
		{name: "FragmentLogFileSize", min: 4 * mib, max: gib, fallback: "16M", initial: true},
		{name: "InitFragmentLogFiles", typ: text, fallback: "sparse", initial: true},

		{name: "DataMemory", typ: wide, min: mib, max: 16384 * gib, fallback: "98M", key: 112},
		{name: "SharedGlobalMemory", typ: wide, max: 65536 * gib, fallback: "128M", key: 198},
		{name: "TransactionMemory", typ: wide, max: 16384 * gib, fallback: "0", key: 667},
		{name: "IndexMemory", typ: wide, max: 1024 * gib},
		{name: "DiskPageBufferMemory", typ: wide, min: 4 * mib, max: 16384 * gib},
		{name: "LongMessageBuffer", min: 512 * kib, max: largest},
		{name: "RedoBuffer", min: mib, max: largest},
		{name: "StringMemory", max: largest},
		{name: "BackupLogBufferSize", min: 2 * mib, max: largest},
		{name: "LockPagesInMainMemory", max: 2},

		{name: "MaxNoOfTables", min: 8, max: 20320},
		{name: "MaxNoOfAttributes", min: 32, max: largest},
		{name: "MaxNoOfOrderedIndexes", max: largest},
		{name: "MaxNoOfUniqueHashIndexes", max: largest},
		{name: "MaxNoOfTriggers", max: largest},
		{name: "MaxNoOfConcurrentOperations", min: 32, max: largest},
		{name: "MaxNoOfConcurrentTransactions", min: 32, max: largest},
		{name: "MaxNoOfConcurrentScans", min: 2, max: 500},
		{name: "MaxNoOfExecutionThreads", min: 2, max: 72},
		{name: "AutomaticThreadConfig", typ: boolean},
		{name: "NumCPUs", max: 1024},
		{name: "ThreadConfig", typ: text},

		{name: "HeartbeatIntervalDbDb", min: 10, max: largest},
		{name: "HeartbeatIntervalDbApi", min: 100, max: largest},
		{name: "ArbitrationTimeout", min: 10, max: largest},
		{name: "TimeBetweenWatchDogCheck", min: 70, max: largest},
		{name: "TimeBetweenLocalCheckpoints", max: 31},
		{name: "TimeBetweenGlobalCheckpoints", min: 20, max: 32000},
		{name: "TimeBetweenEpochs", max: 32000},
		{name: "TransactionDeadlockDetectionTimeout", min: 50, max: largest},
		{name: "TransactionInactiveTimeout", max: largest},
		{name: "StartPartialTimeout", max: largest},
		{name: "StartPartitionedTimeout", max: largest},
		{name: "StartFailureTimeout", max: largest},
		{name: "StartNoNodeGroupTimeout", max: largest},
		{name: "StopOnError", typ: boolean},
		{name: "CompressedBackup", typ: boolean},
		{name: "EnableMultithreadedBackup", max: 1},
		{name: "ODirect", typ: boolean},
	}),
}

func lookUp(kind Kind, name string) (parameter, bool) {
	i := slices.IndexFunc(parameters[kind], func(p parameter) bool { return strings.EqualFold(p.name, name) })
	if i < 0 {
		return parameter{}, false
	}
	return parameters[kind][i], true
}

// canonical checks a value, and returns one spelling for all that mean the same.
func (p parameter) canonical(value string) (string, error) {
	illegal := fmt.Errorf("Illegal value %s for parameter %s", value, p.name) //nolint:staticcheck // The real server's wording.
	switch p.typ {
	case text:
		return value, nil
	case boolean:
		switch strings.ToLower(value) {
		case "1", "y", "true":
			return "1", nil
		case "0", "n", "false":
			return "0", nil
		}
		return "", illegal
	}
	digits, unit := value, uint64(1)
	for suffix, size := range map[string]uint64{"k": kib, "K": kib, "M": mib, "G": gib} {
		if rest, found := strings.CutSuffix(value, suffix); found {
			digits, unit = rest, size
		}
	}
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil || n > math.MaxUint64/unit {
		return "", illegal
	}
	if n *= unit; n < p.min || n > p.max {
		return "", fmt.Errorf("%w. Legal values are between %d and %d", illegal, p.min, p.max)
	}
	return strconv.FormatUint(n, 10), nil
}
