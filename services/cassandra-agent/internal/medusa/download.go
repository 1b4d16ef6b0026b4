package medusa

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

// download puts a node's share of a backup beside the files that the node is serving from.
func download(ctx context.Context, job node.Job, stored *backup) error {
	source, err := sourceOf(job, stored)
	if err != nil {
		return err
	}
	if job.Pod == job.Pods[0] { // It checks the files of all nodes.
		_, err := medusa(ctx, "verify", "--backup-name", job.Backup)
		if failed, ok := errors.AsType[*failure](err); ok && strings.Contains(failed.printed, "Failed!") {
			return agent.Refuse("backup %s is damaged: %s", job.Backup, strings.TrimLeft(lastLine(failed.printed), " -"))
		} else if err != nil {
			return err
		}
	}

	data := volume.Volume(node.DataDir)
	target, err := data.Download(job.Restore)
	if err != nil {
		return err
	}
	err = errors.Join(data.DropDownloads(), os.MkdirAll(target.Path(volume.Data), 0o770))
	if err != nil {
		return err
	}
	_, err = medusa(ctx, "--fqdn", source, "download", "--backup-name", job.Backup, "--download-destination", target.Path(volume.Data))
	if err != nil {
		return errors.Join(err, data.DropDownloads())
	}
	tokens, err := takeTokens(target, source, job.Datacenter)
	if err != nil {
		return errors.Join(err, data.DropDownloads())
	}
	return target.Seal(tokens)
}

// sourceOf returns the node of the backup whose place the Job's node is to take.
func sourceOf(job node.Job, stored *backup) (string, error) {
	if stored == nil {
		return "", agent.Refuse("bucket %s has no backup named %s under the prefix %s", job.Storage["bucket_name"], job.Backup, job.Storage["prefix"])
	}
	if stored.Finished == nil {
		return "", agent.Refuse("backup %s is partial: it has %d of %d nodes", job.Backup, len(stored.Nodes), len(stored.Nodes)+stored.Incomplete+stored.Missing)
	}
	var sources []string
	for _, n := range stored.Nodes {
		if node.Release(n.Version) > node.Release(job.Version) {
			return "", agent.Refuse("backup %s is of Cassandra %s, whose files %s cannot read", job.Backup, n.Version, job.Version)
		}
		sources = append(sources, n.FQDN)
	}
	// Replicas are placed by rack, so the same tokens in other racks would belong with other data.
	from, to := byRack(sources), byRack(job.Pods)
	if !slices.Equal(sizes(from), sizes(to)) {
		return "", agent.Refuse("backup %s has racks of %v nodes, and the datacenter has racks of %v", job.Backup, sizes(from), sizes(to))
	}
	return slices.Concat(from...)[slices.Index(slices.Concat(to...), job.Pod)], nil
}

// byRack groups the names of pods by their StatefulSet, the smallest first.
func byRack(pods []string) (racks [][]string) {
	bySet := map[string][]string{}
	for _, pod := range slices.Sorted(slices.Values(pods)) {
		set := strings.TrimRight(pod, "0123456789")
		bySet[set] = append(bySet[set], pod)
	}
	for _, set := range slices.Sorted(maps.Keys(bySet)) {
		racks = append(racks, bySet[set])
	}
	slices.SortStableFunc(racks, func(a, b []string) int { return len(a) - len(b) })
	return racks
}

func sizes(racks [][]string) (sizes []int) {
	for _, rack := range racks {
		sizes = append(sizes, len(rack))
	}
	return sizes
}

// takeTokens reads the backup's description, and removes it from among the keyspaces.
func takeTokens(target volume.Volume, source, datacenter string) (tokens []string, _ error) {
	text, err := os.ReadFile(target.Path(volume.Data, "tokenmap.json"))
	if err != nil {
		return nil, err
	}
	var nodes map[string]struct {
		DC     string
		Tokens []json.Number
	}
	if err := json.Unmarshal(text, &nodes); err != nil {
		return nil, agent.Refuse("the backup's tokenmap.json is damaged: %v", err)
	}
	for _, token := range nodes[source].Tokens {
		tokens = append(tokens, token.String())
	}
	if len(tokens) == 0 {
		return nil, agent.Refuse("the backup has no tokens for %s", source)
	}
	if from := nodes[source].DC; from != datacenter {
		return nil, agent.Refuse("the backup's keyspaces have their replicas in datacenter %q, and this one is named %q", from, datacenter)
	}
	for _, file := range []string{"tokenmap.json", "manifest.json", "schema.cql"} {
		err := os.Remove(target.Path(volume.Data, file))
		if err != nil {
			return nil, fmt.Errorf("the download is not whole: %w", err)
		}
	}
	return tokens, nil
}
