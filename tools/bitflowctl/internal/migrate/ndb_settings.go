package migrate

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The parameters of config.ini that an Ndb's schema refuses. Their case does not matter.
var (
	reservedOfManagement = []string{"nodeid", "id", "hostname", "portnumber", "executeoncomputer", "datadir", "logdestination"}
	reservedOfData       = []string{
		"noofreplicas", "nodeid", "id", "hostname", "serverport", "nodegroup", "executeoncomputer",
		"datadir", "filesystempath", "backupdatadir", "diskless", "stoponerror", "encryptedfilesystem",
	}
	// Each of these is a field of that name instead.
	memoryParameters = []string{"datamemory", "transactionmemory", "sharedglobalmemory"}
)

// ndbSettings returns the parameters that have not been taken yet.
func ndbSettings(from old, reserved []string) fields {
	settings := fields{}
	for _, setting := range from.entries() {
		switch number, isNumber := setting.value.(int64); {
		case setting.taken[setting.path] || setting.take() == nil:
		case slices.Contains(reserved, strings.ToLower(setting.key)):
			setting.todo("this is not carried over, as Bitflow makes that setting")
		case isNumber && number <= math.MaxInt32:
			settings[setting.key] = number
		default:
			// The schema takes only text, and numbers of 32 bits.
			settings[setting.key] = setting.text()
		}
	}
	return settings
}

func moveMemory(config old, to fields) {
	for _, setting := range config.entries() {
		field := strings.ToLower(setting.key)
		if !slices.Contains(memoryParameters, field) || setting.take() == nil {
			continue
		}
		if size, ok := memorySize(setting.text().(string)); ok {
			to[field] = size
		} else {
			setting.todo("%v is not a size: set spec.ndbd.%s to one such as 2G", setting.value, field)
		}
	}
}

var sizeWithUnit = regexp.MustCompile(`^\d{1,7}[KMG]$`)

// memorySize gives a number of bytes a unit, which the new fields need. It rounds up to a whole MiB.
func memorySize(text string) (string, bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if sizeWithUnit.MatchString(text) {
		return text, true
	}
	bytes, err := strconv.ParseUint(text, 10, 43)
	return fmt.Sprint((bytes+1<<20-1)>>20, "M"), err == nil
}
