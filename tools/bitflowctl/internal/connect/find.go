package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const (
	gatewayLabels = "app.kubernetes.io/name=bitflow,app.kubernetes.io/component=gateway"
	gatewaySuffix = "-gateway"
)

// ErrNoGateway says that the cluster has none. It may still have Bitflow's databases.
var ErrNoGateway = errors.New("Bitflow is not installed") //nolint:staticcheck // it is a name

// findGateway returns the Service of the named installation, or else of the one that serves the
// namespace, or else the only one to be found.
func (s *Session) findGateway(ctx context.Context, installation string) (*corev1.Service, error) {
	if installation != "" {
		return s.gatewayOf(ctx, installation)
	}
	if lease, err := s.Kubernetes.CoordinationV1().Leases(s.KubectlNamespace).Get(ctx, naming.InstallationLease, metav1.GetOptions{}); err == nil && lease.Spec.HolderIdentity != nil {
		// The Lease stays when a release turns its analysis off.
		if gateway, err := s.gatewayOf(ctx, *lease.Spec.HolderIdentity); !apierrors.IsNotFound(err) {
			return gateway, err
		}
	}

	// The last two are for those who may not look everywhere.
	for _, namespace := range []string{s.KubectlNamespace, metav1.NamespaceAll, "bitflow", "bitflow-system"} {
		list, err := s.Kubernetes.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{LabelSelector: gatewayLabels})
		switch {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, fmt.Errorf("find the gateway: %w", err)
		case len(list.Items) == 1:
			return &list.Items[0], nil
		case len(list.Items) > 1:
			var found []string
			for _, gateway := range list.Items {
				found = append(found, gateway.Namespace+"/"+strings.TrimSuffix(gateway.Name, gatewaySuffix))
			}
			return nil, exit.Usage.Errorf("there are several installations: give -n, or --installation with one of %s", strings.Join(found, ", "))
		case namespace == metav1.NamespaceAll:
			return nil, exit.Unreachable.Errorf("%w in the cluster at %s", ErrNoGateway, s.Config.Host)
		}
	}
	return nil, exit.Denied.Errorf("no gateway is among the Services that you may list: give --installation NAMESPACE/NAME, or ask for the Role NAME-connect")
}

func (s *Session) gatewayOf(ctx context.Context, installation string) (*corev1.Service, error) {
	namespace, name, ok := strings.Cut(installation, "/")
	if !ok {
		return nil, exit.Usage.Errorf("installation %q: write NAMESPACE/NAME", installation)
	}
	gateway, err := s.Kubernetes.CoreV1().Services(namespace).Get(ctx, name+gatewaySuffix, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("find the gateway of %s: %w", installation, err)
	}
	return gateway, nil
}
