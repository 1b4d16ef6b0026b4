// Command bitflow-pod-manager creates, replaces and deletes analysis pods, and reports on their steps.
package main

import (
	"flag"
	"log"
	"os"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/pod-manager/internal/steps"
	"bitflow.com/bitflow/services/pod-manager/internal/storage"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == storage.RemoveCommand {
		if err := storage.RemoveFolder(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	flags := &flag.FlagSet{}
	image := flags.String("own-image", "", "`image` of this program, which is run as a pod to remove expired checkpoints from a shared claim")
	analysis.Main("pod-manager", flags, func(s *analysis.Service) error { return steps.Setup(s, *image) })
}
