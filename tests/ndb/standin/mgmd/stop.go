package mgmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/config"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
)

// exitPatience bounds the wait for nodes that have agreed to stop.
const exitPatience = 10 * time.Second

func (s *session) stop(a arguments) string {
	ids := a.nodes("node")
	count, err := s.stopNodes(ids, link.StopOptions{Abort: a.flag("abort")}, a.flag("force"))
	journal.Print(s.Journal, "stop", "nodes", ids, "force", a.flag("force"), "abort", a.flag("abort"), "result", result(err))
	return reply("stop reply", "result", result(err), "stopped", count, "disconnect", s.disconnect())
}

func (s *session) restart(a arguments) string {
	ids := a.nodes("node")
	how := link.StopOptions{Restart: true, Abort: a.flag("abort"), Initial: a.flag("initialstart"), NoStart: a.flag("nostart")}
	count, err := s.stopNodes(ids, how, a.flag("force"))
	journal.Print(s.Journal, "restart", "nodes", ids, "force", a.flag("force"), "abort", how.Abort, "initial", how.Initial, "result", result(err))
	return reply("restart reply", "result", codedResult(err), "restarted", count, "disconnect", s.disconnect())
}

func (s *session) stopAll(a arguments) string {
	what, given := a["stop"]
	if !given {
		what = "db"
	}
	var (
		count int
		err   error
	)
	if strings.Contains(what, "db") {
		count, err = s.stopCluster(link.StopOptions{})
	}
	if err == nil && strings.Contains(what, "mgm") {
		for _, node := range s.config.Of(config.Management) {
			if s.stopManagement(node.ID(), link.StopOptions{}) == nil {
				count++
			}
		}
	}
	journal.Print(s.Journal, "stop-all", "stop", what, "result", result(err))
	if !given {
		return reply("stop reply", "result", result(err), "stopped", count)
	}
	return reply("stop reply", "result", result(err), "stopped", count, "disconnect", s.disconnect())
}

func (s *session) start(a arguments) string {
	err := error(link.NoContact)
	if node := only(s.addresses(config.Data), a.number("node")); len(node) == 1 {
		err = link.Do(node, link.Request{Op: link.Start})
	}
	return reply("start reply", "result", result(err))
}

func (s *session) disconnect() int {
	if s.ending != nil {
		return 1
	}
	return 0
}

func (s *session) stopNodes(ids []int, how link.StopOptions, force bool) (count int, _ error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	states, addresses := s.survey()
	// This holds for a management node too, and makes a hung start block every other stop.
	if !force && !how.Abort && len(link.Having(link.Starting, states, addresses)) > 0 {
		return 0, link.NodesInMotion
	}
	if len(ids) == 0 {
		return s.stopCluster(how)
	}
	byKind := map[config.Kind][]int{}
	for _, id := range ids {
		kind := s.config.Node(id).Kind
		if kind != config.Data && kind != config.Management {
			return 0, link.WrongProcessType
		}
		byKind[kind] = append(byKind[kind], id)
	}
	data := only(addresses, byKind[config.Data]...)
	if len(data) < len(byKind[config.Data]) {
		return 0, link.SendFailed
	}
	err := stopData(data, link.Request{Op: link.Stop, Nodes: ids, Stop: how})
	if force && errors.Is(err, link.WouldCrash) {
		return s.stopCluster(how)
	} else if err != nil {
		return 0, err
	}
	count = len(data)
	for _, id := range byKind[config.Management] {
		err := s.stopManagement(id, how)
		if err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}

func (s *session) stopCluster(how link.StopOptions) (count int, _ error) {
	_, addresses := s.surveyAll()
	how.System = true
	err := stopData(addresses, link.Request{Op: link.Stop, Stop: how})
	if err != nil {
		return 0, err
	}
	return len(addresses), nil
}

// stopData returns when the nodes are gone, or are back after a restart.
func stopData(addresses map[int]string, request link.Request) error {
	err := link.Do(addresses, request)
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(exitPatience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if len(link.Having(link.ShuttingDown, link.Survey(addresses, link.Request{Op: link.GetState}), addresses)) == 0 {
			break
		}
	}
	return nil
}

func (s *session) stopManagement(id int, how link.StopOptions) error {
	command, ending := "stop v2", errStopped
	if how.Restart {
		command, ending = "restart node v2", errRestarted
	}
	if id == s.ID {
		s.ending = ending
		return nil
	}
	address, linked := s.addresses(config.Management)[id]
	if !linked {
		return link.SendFailed
	}
	other, err := link.Dial(context.Background(), address)
	if err != nil {
		return err
	}
	defer other.Close()
	abort := "abort: 0"
	if how.Abort {
		abort = "abort: 1"
	}
	_, err = other.Ask(command, fmt.Sprint("node: ", id), abort)
	return err
}
