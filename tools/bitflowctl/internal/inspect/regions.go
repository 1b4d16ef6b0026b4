package inspect

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/dynamic"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func (c *call) regionRows(regions []*pb.Region) [][]any {
	rows := [][]any{{"REGION", "STATE", "CHECKPOINT", "PODS", "STEPS", ""}}
	var resets []show.Toned
	for _, region := range regions {
		resets = append(resets, show.Toned{Text: describeReset(region.GetLastReset())})
		rows = append(rows, []any{
			c.nameOf(region), show.ToneOf(region.GetHealth()).Of(cmp.Or(region.GetState(), "Pending")),
			region.GetCheckpoint(), len(region.GetPods()), few(region.GetSteps()), region.GetMessage(),
		})
	}
	return withColumn(rows, "LAST RESET", resets)
}

func describeReset(reset *pb.RegionReset) string {
	if reset == nil {
		return ""
	}
	return fmt.Sprintf("%s ago: %s", duration.HumanDuration(time.Since(reset.GetTime().AsTime())), reset.GetCause())
}

func regionCommand() *cobra.Command {
	region := &cobra.Command{
		Use: "region", Short: "Reset a region; `get regions` lists them",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	region.AddCommand(connected(&cobra.Command{
		Use:   "reset NAME",
		Short: "Have a region's members go back to their last complete checkpoint",
		Long: `Have a region's members go back to their last complete checkpoint. This also starts a Failed region again.
What they have learnt from a live source since that checkpoint is lost.`,
		Args: cobra.ExactArgs(1),
	}, resetRegion, regionNames))
	return region
}

func resetRegion(ctx context.Context, c *call) error {
	kubernetes, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, apiv1.AnnotationReset, time.Now().UTC().Format(time.RFC3339Nano))
	regions := kubernetes.Resource(apiv1.GroupVersion.WithResource("bitflow-regions")).Namespace(c.Namespace)
	_, err = regions.Patch(ctx, c.args[0], types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return exit.NotFound.Errorf("there is no region %q", c.args[0])
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.out, "A reset of region %s is requested; `bitflowctl get regions` shows how it goes.\n", c.args[0])
	return err
}
